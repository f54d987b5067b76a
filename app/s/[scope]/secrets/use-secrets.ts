import type { UseQueryResult } from "@tanstack/react-query";
import { type Answer, scopeApi } from "../../../client/api.ts";
import { useApi } from "../../../client/use-api.ts";

type Secrets = Answer<typeof scopeApi.secrets.$get>;
export type Need = Secrets["needs"][number];

export function useSecrets(scope: string): UseQueryResult<Secrets> {
  return useApi(["secrets", scope], ["secrets", "servers"], () => scopeApi.secrets.$get({ param: { scope } }));
}

export function isUnmet({ state }: Need["secrets"][number]): boolean {
  return state === "missing" || state === "withheld";
}
