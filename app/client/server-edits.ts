import type { InferRequestType } from "hono/client";
import type { ServerSummary } from "../../server/tools/servers/server-reports.ts";
import { answerOf } from "../../server/domain/api-answer.ts";
import type { Narrowing } from "../../server/domain/layers.ts";
import { withChanges } from "../../server/domain/server-entry.ts";
import { scopeApi, serverApi } from "./api.ts";
import { askForChoices, REVERTING, withChoices, withConsequences } from "./choices.tsx";
import { Declined } from "./declined.ts";

type Patch = InferRequestType<typeof serverApi.$patch>["json"];

export function revertChange(
  scope: string,
  id: number,
): ReturnType<(typeof scopeApi.history)[":id"]["revert"]["$post"]> {
  return withChoices(
    (resolution) =>
      withConsequences((accepted) =>
        scopeApi.history[":id"].revert.$post({ param: { scope, id: String(id) }, json: { ...resolution, accepted } }),
      ),
    REVERTING,
  );
}

/** Saves an edit of the server as it was `opened`, whatever has happened to it since. */
export async function saveServer(opened: ServerSummary, patch: Patch): ReturnType<typeof serverApi.$patch> {
  const { definedIn: scope, id, revision } = opened;
  const send = (name: string): ReturnType<typeof serverApi.$patch> =>
    withChoices((resolution) =>
      withConsequences((accepted) =>
        serverApi.$patch({ param: { scope, name }, json: { ...patch, id, revision, ...resolution, accepted } }),
      ),
    );
  const response = await send(opened.name);
  if ((response.status as number) !== 404) return response;
  const { changes } = await answerOf(scopeApi.history.$get({ param: { scope }, query: { limit: "200" } }));
  const latest = changes.find(({ identity }) => identity === id);
  if (!latest) return response;
  if (latest.after) return send(latest.server);
  const theirs = {
    entry: withChanges(opened.entry, patch.entry ?? {}),
    options: withChanges(opened.options, patch.options ?? {}),
  };
  if ((await askForChoices([{ key: "server", kind: "server", theirs }])).server !== "theirs") throw new Declined();
  await answerOf(revertChange(scope, latest.id));
  return send(latest.server);
}

/** Changes a member's own choices for a project's server, as they were when it was `opened`. `null` removes one. */
export function saveNarrowing(
  { name, definedIn: scope, narrowing: base = {} }: ServerSummary,
  changes: { [Field in keyof Narrowing]?: unknown },
): ReturnType<typeof serverApi.narrowing.$put> {
  return withChoices((resolution) =>
    serverApi.narrowing.$put({ param: { scope, name }, json: { ...withChanges(base, changes), base, ...resolution } }),
  );
}
