import type { UseQueryResult } from "@tanstack/react-query";
import { type Answer, api } from "../client/api.ts";
import { useSession } from "../client/session.ts";
import { useApi } from "../client/use-api.ts";

type Agents = Answer<typeof api.agents.$get>;
export type ShownAgent = Agents["agents"][number];

/** The agents on the host. Only the owner may ask. */
export function useAgents(): UseQueryResult<Agents> {
  const { isOwner } = useSession();
  return useApi(["agents"], ["servers", "links"], () => api.agents.$get({ query: {} }), { enabled: isOwner });
}
