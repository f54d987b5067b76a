import { api } from "../../../client/api.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";
import type { ListedTrace } from "../../../traces/use-trace-list.ts";

const RECENT_MS = 3_600_000;
/** A manager's list also holds other members' failures. */
const TRACES_READ = 20;

/** The person's newest trace that failed in this scope, if that was within the hour. */
export function useLatestFailure(): ListedTrace | undefined {
  const { slug: scope } = useScope();
  const { person } = useSession();
  const { data, dataUpdatedAt } = useApi(["failures", scope], ["traces"], () =>
    api.traces.$get({ query: { scope, outcome: "error", limit: String(TRACES_READ) } }),
  );
  return data?.traces.find(
    ({ userId, startedAt }) => userId === person.id && dataUpdatedAt - new Date(startedAt).getTime() < RECENT_MS,
  );
}
