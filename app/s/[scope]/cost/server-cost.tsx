import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import type { DraftCost, ToolCost } from "../../../../server/tools/cost/cost-reports.ts";
import { readExposure } from "../../../../server/domain/exposure.ts";
import { formatNumber } from "../../../client/format.ts";
import { Loaded } from "../../../components/states.tsx";
import { useServer } from "../servers/[name]/server-context.ts";
import { ExposureChart } from "./exposure-chart.tsx";
import { CLIENTS, useDraftCost } from "./use-cost.ts";

function useOpenServerCost(): UseQueryResult<DraftCost> {
  const { server, draft } = useServer();
  const { exposure, toolExposure } = draft.settledSettings;
  return useDraftCost(
    server.name,
    draft.target === "narrowing"
      ? { narrowing: { ...server.narrowing, exposure, toolExposure } }
      : { entry: { exposure: exposure ?? null, toolExposure: toolExposure ?? null } },
  );
}

/** The tokens per request that the unsaved exposure adds at the gateway. Zero until that has been counted. */
export function useDraftChange(): number {
  const { data, isPlaceholderData } = useOpenServerCost();
  const { settings, settledSettings } = useServer().draft;
  return data && !isPlaceholderData && JSON.stringify(settings) === JSON.stringify(settledSettings)
    ? data.adds.now.gateway - data.saved.gateway
    : 0;
}

/** For a server's page: what the server adds to each request, following the unsaved exposure. */
export function ServerCost(): ReactNode {
  const { server, draft } = useServer();
  const chosen = readExposure(
    draft.settings.exposure ?? (draft.target === "narrowing" ? server.entry.exposure : undefined),
  );
  return (
    <section className="stack tight cost-compact" aria-label="Context cost">
      <Loaded query={useOpenServerCost()}>
        {({ adds, saved, total, totalUnder, listed, tokenizer }) => (
          <>
            <ExposureChart
              label="Tokens of this server and of all servers"
              heading="Tokens per request"
              rows={[
                ...CLIENTS.map(({ value, label }) => ({ client: value, label, figures: adds })),
                ...CLIENTS.map(({ value, wholeScope }) => ({
                  client: value,
                  label: wholeScope,
                  figures: { now: total, under: totalUnder },
                })),
              ].map((row) => ({
                ...row,
                ...{ key: row.label, chosen, isUnlisted: !listed },
                change: adds.now[row.client] - saved[row.client],
              }))}
            />
            <p className="hint">
              {!listed && "It has not listed its tools yet, so they are left out. "}
              The first two rows are what this server adds, including codemode and tool search if no other server needs
              them. Each column shows the cost with that default exposure and your present rules. Counted with{" "}
              {tokenizer}.
            </p>
          </>
        )}
      </Loaded>
    </section>
  );
}

/** The open server's tools by name, with the unsaved exposure. */
export function useToolCosts(): Map<string, ToolCost> {
  const tools = useOpenServerCost().data?.tools;
  return useMemo(() => new Map(tools?.map((tool) => [tool.name, tool])), [tools]);
}

/** For a row of a server's tool table: what the tool costs when direct, in bold when it is. */
export function ToolTokens({ direct, exposure }: ToolCost): ReactNode {
  const title = `When direct: ${direct.pi} tokens in Pi, ${direct.gateway} at the gateway`;
  return (
    <span className="cost-tool" data-paid={exposure === "direct"} title={title}>
      {formatNumber(direct.gateway)} tokens
    </span>
  );
}
