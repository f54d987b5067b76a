import type { ReactNode } from "react";
import { hasTrait } from "../../../../../../server/domain/annotations.ts";
import { plural } from "../../../../../../server/domain/text.ts";
import { serverApi } from "../../../../../client/api.ts";
import { savedToast } from "../../../../../client/saved-toast.ts";
import { saveNarrowing } from "../../../../../client/server-edits.ts";
import { useScope } from "../../../../../client/session.ts";
import { useAction } from "../../../../../client/use-api.ts";
import { Switch } from "../../../../../components/field.tsx";
import { useServer } from "../server-context.ts";

/** With `mine`, a member's own switch for a project's server. */
export function ReadOnlySwitch({ mine = false }: { mine?: boolean }): ReactNode {
  const { server, param, definition, canEditDefinition } = useServer();
  const isShared = useScope().isProject && definition.scope === param.scope;
  const shared = useAction(
    (on: boolean) => serverApi.$patch({ param: definition, json: { options: { readOnly: on || null } } }),
    {
      onDone: (saved, on) =>
        savedToast(`${server.name} is ${on ? "now" : "no longer"} read-only.`, definition.scope, saved),
    },
  );
  const own = useAction((readOnly: boolean) => saveNarrowing(server, { readOnly }));
  const change = mine ? own : shared;
  const isOn = (mine ? server.narrowing : server.options)?.readOnly === true;
  const writing = server.tools.filter(({ definition }) => !hasTrait(definition.annotations, "read-only")).length;
  const effect = server.toolCounts
    ? `${isOn ? "Hides" : "Would hide"} ${writing} of ${plural(server.tools.length, "tool")}: those that the server does not mark as read-only, including any that it adds later.`
    : "Hides every tool that the server does not mark as read-only, including any that it adds later.";
  const byOthers =
    server.readOnly && !isOn && "Another setting, yours or the project's, already makes it read-only for you.";
  return (
    <Switch
      label={mine ? "Read-only just for me" : isShared ? "Read-only for every member" : "Read-only"}
      hint={byOthers || (mine ? "At the gateway only. The project's file stays as it is." : effect)}
      checked={change.pending ? !isOn : isOn}
      disabled={!mine && !canEditDefinition}
      onChange={(on) => change.pending || change.run(on)}
    />
  );
}
