import type { UseQueryResult } from "@tanstack/react-query";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { type Answer, api } from "../../../client/api.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";

type Keys = Answer<typeof api.keys.$get>;

/** The keys of the open scope. An admin sees everybody's. */
export function useScopeKeys(): Keys & { query: UseQueryResult<Keys> } {
  const { slug } = useScope();
  const query = useApi(["keys"], ["keys"], () => api.keys.$get());
  return { query, keys: query.data?.keys.filter(({ project }) => (project ?? OWN_SCOPE) === slug) ?? [] };
}

/** Whether one of this person's own keys to the open scope has been used, or an agent has an entry. Undefined while that is being read. */
export function useHasClient(): boolean | undefined {
  const { person } = useSession();
  const { keys, query } = useScopeKeys();
  // Read once, since it has the backend read every agent's files.
  const agents = useApi(["has-agent"], [], () => api.agents.$get({ query: {} }), { enabled: person.role === "owner" });
  const hasEntry = agents.data?.agents.some(({ program }) => program);
  return hasEntry || (query.data && keys.some(({ userId, lastUsedAt }) => userId === person.id && lastUsedAt));
}
