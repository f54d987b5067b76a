import type { UseQueryResult } from "@tanstack/react-query";
import type { DraftCost, ScopeCost } from "../../../../server/tools/cost/cost-reports.ts";
import type { Draft, Tokens } from "../../../../server/tools/cost/meter.ts";
import { scopeApi, serverApi } from "../../../client/api.ts";
import { formatNumber } from "../../../client/format.ts";
import { useScope } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";

export type Client = keyof Tokens;

export const CLIENTS: readonly { value: Client; label: string; wholeScope: string }[] = [
  { value: "pi", label: "Pi reading the files", wholeScope: "All servers in Pi" },
  { value: "gateway", label: "Gateway client", wholeScope: "All servers at the gateway" },
];

export const COST_TOPICS = ["servers", "status", "scripts"] as const;

/** Settings of a scope to try in place of the saved ones. */
export interface UnsavedSettings {
  mode: "on" | "only";
  inlineBudget: string;
}

/** It starts no server. */
export function useScopeCost(unsaved?: UnsavedSettings): UseQueryResult<ScopeCost> {
  const { slug: scope } = useScope();
  const request = { param: { scope }, query: unsaved ?? {} };
  return useApi(["cost", request], COST_TOPICS, () => scopeApi.cost.$get(request), {
    keepPrevious: unsaved !== undefined,
  });
}

/** The last figures stay while those of a newer draft are on their way. */
export function useDraftCost(name: string, draft: Draft): UseQueryResult<DraftCost> {
  const param = { scope: useScope().slug, name };
  // As text, because the order of the rules matters and a query's key ignores the order of an object's fields.
  const key = ["draft-cost", param, JSON.stringify(draft)];
  return useApi(key, COST_TOPICS, () => serverApi.cost.$post({ param, json: draft }), { keepPrevious: true });
}

export function formatChange(tokens: number): string {
  return tokens === 0 ? "±0" : `${tokens > 0 ? "+" : "−"}${formatNumber(Math.abs(tokens))}`;
}
