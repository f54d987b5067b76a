import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { DraftCost } from "../../../../server/cost/cost-reports.ts";
import { readExposure } from "../../../../server/model/exposure.ts";
import { formatNumber } from "../../../client/format.ts";
import { Loaded } from "../../../components/states.tsx";
import { useServer } from "../servers/[name]/server-context.ts";
import { ExposureChart } from "./exposure-chart.tsx";
import { CLIENTS, useDraftCost } from "./use-cost.ts";

function useOpenServerCost(): UseQueryResult<DraftCost> {
  const { server, draft } = useServer();
  const { exposure, toolExposure } = draft.settings;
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
  return data && !isPlaceholderData ? data.adds.now.gateway - data.saved.gateway : 0;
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
        {({ adds, saved, listed, tokenizer }) => (
          <>
            <ExposureChart
              label="Tokens that this server adds"
              heading="Tokens per request"
              rows={CLIENTS.map(({ value: client, label }) => ({
                ...{ key: client, label, client, chosen, figures: adds, isUnlisted: !listed },
                change: adds.now[client] - saved[client],
              }))}
            />
            <p className="hint">
              {!listed && "It has not listed its tools yet, so they are left out. "}
              Counted with {tokenizer}, with codemode or tool search where only this server needs them.
            </p>
          </>
        )}
      </Loaded>
    </section>
  );
}

/** For a row of a server's tool table: what the tool costs when direct, in bold when it is. */
export function ToolTokens({ name }: { name: string }): ReactNode {
  const { data } = useOpenServerCost();
  const tool = data?.tools.find((one) => one.name === name);
  if (!data || !tool) return null;
  const { direct, exposure } = tool;
  const title = `When direct: ${direct.pi} tokens in Pi, ${direct.gateway} at the gateway (${data.tokenizer})`;
  return (
    <span className="cost-tool" data-paid={exposure === "direct"} title={title}>
      {formatNumber(direct.gateway)} tokens
    </span>
  );
}
