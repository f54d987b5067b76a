import { streamSSE } from "hono/streaming";
import type { Change, Topic } from "../../store/changes.ts";
import type { Ongoing } from "../../team/scopes/activity.ts";
import { type RouteParts, router } from "../access.ts";
import { described } from "../answers.ts";

const GAP_MS = 150;
const KEEP_ALIVE_MS = 15_000;

export function eventRoutes({
  allow,
  store,
  scopes,
  activity,
  sessions,
}: RouteParts<"store" | "scopes" | "activity" | "sessions">) {
  return router().get(
    "/events",
    allow("account", "A stream of events, each a JSON list of the topics that changed"),
    (context) => {
      const { caller, identity } = context.var;
      activity.assertRoom(caller);
      const concernsCaller = ({ userId, scopeId }: Change): boolean => {
        const scope = scopeId === undefined ? undefined : scopes.get(scopeId);
        return scope
          ? scopes.roleOf(caller.person, scope) !== undefined
          : (userId ?? caller.person.id) === caller.person.id;
      };
      context.header("x-accel-buffering", "no");
      const events = streamSSE(context, async (stream) => {
        const topics = new Set<Topic>();
        let wake = (): void => {};
        const ongoing: Ongoing = { caller, kind: "stream", end: () => stream.abort() };
        const unsubscribe = store.changes.subscribe(
          (change) => concernsCaller(change) && (topics.add(change.topic), wake()),
        );
        stream.onAbort(() => wake());
        activity.add(ongoing);
        try {
          while (!stream.aborted) {
            const changed = [...topics];
            topics.clear();
            if (changed.includes("people") && identity.sessionId && !(await sessions.personOf(identity.sessionId)))
              return;
            await stream.writeSSE({ data: JSON.stringify(changed), retry: 1000 });
            await stream.sleep(GAP_MS);
            if (topics.size > 0 || stream.aborted) continue;
            await new Promise<void>((resolve) => {
              const timer = setTimeout(resolve, KEEP_ALIVE_MS).unref();
              wake = () => (clearTimeout(timer), resolve());
            });
          }
        } finally {
          unsubscribe();
          activity.remove(ongoing);
        }
      });
      return described<"text/event-stream", Topic[]>(events);
    },
  );
}
