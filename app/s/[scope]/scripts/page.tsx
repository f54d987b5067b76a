"use client";
import { Activity, Braces, Pencil, Play, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { answerOf } from "../../../../server/domain/api-answer.ts";
import { scopeApi } from "../../../client/api.ts";
import { scopePath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button, ButtonLink, IconButton } from "../../../components/button.tsx";
import { Page } from "../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { TimeAgo } from "../../../components/time-ago.tsx";
import { toast } from "../../../components/toast.tsx";
import { ScriptSheet } from "./script-sheet.tsx";
import { type StoredScript, useSavedScripts } from "./use-saved-scripts.ts";

export default function ScriptsPage(): ReactNode {
  const { slug: scope, canEdit } = useScope();
  const query = useSavedScripts(scope);
  const [editing, setEditing] = useState<StoredScript | { code: string }>();
  const remove = useAction(({ name }: StoredScript) => scopeApi.scripts[":name"].$delete({ param: { scope, name } }), {
    onDone: (_, script) =>
      toast(`Removed ${script.name}.`, {
        async undo() {
          const json = { ...script, revision: undefined };
          await answerOf(scopeApi.scripts.$post({ param: { scope }, json })).catch((error: unknown) => {
            // Its name may be taken by now, or its code refused. The editor holds the only copy.
            setEditing(json);
            throw error;
          });
        },
      }),
  });

  function row(script: StoredScript): ReactNode {
    const { name, description, parameters, exposure, formerNames, author, savedAt } = script;
    return (
      <li key={name} className="row scripts-row">
        <div className="grow stack tight">
          <div className="row">
            <span className="mono prose">
              <strong>{name}</strong>
              <span className="muted">
                ({parameters.map((each) => each.name + (each.required ? "" : "?")).join(", ")})
              </span>
            </span>
            <Badge tone={exposure}>{exposure}</Badge>
          </div>
          <p className="prose">{description}</p>
          <p className="hint">
            Saved by {author}, <TimeAgo at={savedAt} />
            {formerNames && `. Earlier called ${formerNames.join(", ")}`}
          </p>
        </div>
        <ButtonLink
          small
          icon={Play}
          href={`${scopePath(scope, "playground")}?script=${name}`}
          aria-label={`Try ${name}`}
        >
          Try
        </ButtonLink>
        <ButtonLink small icon={Activity} href={`/traces?scope=${scope}&tool=${name}`} aria-label={`Traces of ${name}`}>
          Traces
        </ButtonLink>
        {canEdit && <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setEditing(script)} />}
        {canEdit && <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => remove.run(script)} />}
      </li>
    );
  }

  const ways = (
    <>
      <ButtonLink href="/traces?kind=script">Pick a trace</ButtonLink>
      <ButtonLink href={scopePath(scope, "playground")}>Open the playground</ButtonLink>
    </>
  );
  return (
    <Page
      title="Scripts"
      description="A saved script is a tool of its own: an agent gets in one call what took it several."
      actions={
        canEdit && (
          <Button variant="primary" icon={Plus} onClick={() => setEditing({ code: "" })}>
            New script
          </Button>
        )
      }
    >
      <Loaded query={query}>
        {({ scripts }) =>
          scripts.length > 0 ? (
            <ul className="card divided" aria-label="Saved scripts">
              {scripts.map(row)}
            </ul>
          ) : (
            <Empty icon={Braces} title="No saved scripts" action={canEdit && ways}>
              {canEdit
                ? "When a script works, choose Save as tool on its trace or in the playground."
                : "The project's editors can save scripts here."}
            </Empty>
          )
        }
      </Loaded>
      {editing && <ScriptSheet scope={scope} start={editing} onClose={() => setEditing(undefined)} />}
    </Page>
  );
}
