import type { UseQueryResult } from "@tanstack/react-query";
import { type Answer, scopeApi } from "../../../client/api.ts";
import { useApi } from "../../../client/use-api.ts";

type ScriptList = Answer<typeof scopeApi.scripts.$get>;
export type StoredScript = ScriptList["scripts"][number];

export function useSavedScripts(scope: string): UseQueryResult<ScriptList> {
  return useApi(["saved-scripts", scope], ["scripts"], () => scopeApi.scripts.$get({ param: { scope } }));
}
