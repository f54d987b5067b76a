import type { JsonResponse } from "../../../../../server/domain/api-answer.ts";
import { type ServerEntry, withChanges } from "../../../../../server/domain/server-entry.ts";
import { scopeApi, serverApi } from "../../../../client/api.ts";
import { withChoices } from "../../../../client/choices.tsx";
import type { Saved } from "../../../../client/saved-toast.ts";
import { saveNarrowing, saveServer } from "../../../../client/server-edits.ts";
import type { Target } from "./exposure-draft.ts";
import type { OpenServer } from "./server-context.ts";

type Changes = { [Field in "enabled" | "exposure" | "toolExposure"]?: ServerEntry[Field] | null };

/** Changes whether a server is on, or its exposure, in one layer. `null` removes a field. */
export function changeLayer(
  { server, param }: OpenServer,
  target: Target,
  changes: Changes,
  opened = server,
): Promise<JsonResponse<Saved & { saved?: boolean }>> {
  if (target === "narrowing") return saveNarrowing(opened, changes);
  if (target === "entry") return saveServer(opened, { entry: changes });
  const entry = withChanges(opened.override?.entry ?? {}, changes);
  if (!server.override) return scopeApi.servers.$post({ param, json: { name: server.name, entry } });
  const revision = opened.override?.revision ?? 0;
  if (Object.keys(entry).length === 0 && revision === server.override.revision) return serverApi.$delete({ param });
  return withChoices((resolution) => serverApi.$patch({ param, json: { entry: changes, revision, ...resolution } }));
}
