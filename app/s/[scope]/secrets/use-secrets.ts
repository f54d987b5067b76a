import type { UseQueryResult } from "@tanstack/react-query";
import { type Answer, scopeApi } from "../../../client/api.ts";
import { useApi } from "../../../client/use-api.ts";

type Secrets = Answer<typeof scopeApi.secrets.$get>;
export type Need = Secrets["needs"][number];

export function useSecrets(scope: string): UseQueryResult<Secrets> {
  return useApi(["secrets", scope], ["secrets", "servers"], () => scopeApi.secrets.$get({ param: { scope } }));
}

/** The API tells what the gateway would use. A server on the person's own machine gets no shared secret. */
export function secretsOf({ secrets, runsHere }: Need): Need["secrets"] {
  return secrets.map((secret) => (secret.state === "shared" && !runsHere ? { ...secret, state: "missing" } : secret));
}

export function unmetOf(need: Need): Need["secrets"] {
  return secretsOf(need).filter(({ state }) => state === "missing" || state === "withheld");
}
