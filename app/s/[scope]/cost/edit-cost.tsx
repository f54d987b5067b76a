import type { ReactNode } from "react";
import type { DraftCost } from "../../../../server/tools/cost/cost-reports.ts";
import type { Draft } from "../../../../server/tools/cost/meter.ts";
import { asToolyardError } from "../../../../server/domain/errors.ts";
import { plural } from "../../../../server/domain/text.ts";
import { useSettled } from "../../../client/use-settled.ts";
import { Loaded } from "../../../components/states.tsx";
import { useServer } from "../servers/[name]/server-context.ts";
import { ExposureChart } from "./exposure-chart.tsx";
import { TokensNow } from "./token-bar.tsx";
import { CLIENTS, type UnsavedSettings, useDraftCost, useScopeCost } from "./use-cost.ts";

/** For a scope's settings: what the whole scope costs with them, before they are saved. */
export function SettingsCost({ mode, inlineBudget }: UnsavedSettings): ReactNode {
  const saved = useScopeCost().data?.total.now;
  const query = useScopeCost({ mode, inlineBudget: useSettled(inlineBudget) });
  if (query.error && asToolyardError(query.error).fields?.inlineBudget)
    return <p className="hint">Enter a valid number of tokens to see the cost.</p>;
  return (
    <section className="stack tight cost-compact" aria-label="Context cost">
      <Loaded query={query}>
        {({ total, unmeasured, tokenizer }) => (
          <>
            <ExposureChart
              label="Tokens of all servers"
              heading="Tokens per request"
              rows={CLIENTS.map(({ value: client, wholeScope: label }) => ({
                ...{ key: client, label, client, figures: total },
                change: saved && total.now[client] - saved[client],
              }))}
            />
            <p className="hint">
              {unmeasured.length > 0 && `The tools of ${plural(unmeasured.length, "server")} are not known yet. `}
              Each column sets every server to that exposure. These settings do not reach Pi&apos;s files. Counted with{" "}
              {tokenizer}.
            </p>
          </>
        )}
      </Loaded>
    </section>
  );
}

/** For a form that edits the open server: what the whole scope would cost, and the tool that is being edited. */
export function ServerEditCost({ draft, tool }: { draft: Draft; tool?: string }): ReactNode {
  const { name } = useServer().server;
  const saved = useDraftCost(name, {}).data;
  // As text, because an object that is new at each render would never settle.
  const query = useDraftCost(name, JSON.parse(useSettled(JSON.stringify(draft))) as Draft);
  const figures: [string, (cost: DraftCost) => number | undefined][] = [
    ["This tool when direct, at the gateway", ({ tools }) => tools.find((one) => one.name === tool)?.direct.gateway],
    ...CLIENTS.map(({ value, wholeScope }): (typeof figures)[number] => [wholeScope, ({ total }) => total[value]]),
  ];
  return (
    <section className="cost-edit" aria-label="Tokens per request once saved">
      <Loaded query={query}>
        {(cost) => (
          <>
            <p className="hint">Tokens per request once saved, counted with {cost.tokenizer}</p>
            {figures.map(([label, read]) => {
              const [tokens, before] = [read(cost), saved && read(saved)];
              return tokens === undefined ? null : (
                <div key={label} role="group" aria-label={label}>
                  {label} <TokensNow tokens={tokens} change={tokens - (before ?? tokens)} />
                </div>
              );
            })}
          </>
        )}
      </Loaded>
    </section>
  );
}
