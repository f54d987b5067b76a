import { Pencil, PlugZap } from "lucide-react";
import type { ReactNode } from "react";
import type { ServerEntry } from "../../../../../server/domain/server-entry.ts";
import { plural } from "../../../../../server/domain/text.ts";
import { type Answer, scopeApi } from "../../../../client/api.ts";
import { withConsequences } from "../../../../client/choices.tsx";
import { scopePath, serverPath } from "../../../../client/paths.ts";
import { savedToast } from "../../../../client/saved-toast.ts";
import { useScope, useServers } from "../../../../client/session.ts";
import { useAction } from "../../../../client/use-api.ts";
import { Button } from "../../../../components/button.tsx";
import { Destination } from "../../../../components/destination.tsx";
import { TextField } from "../../../../components/field.tsx";
import { Form } from "../../../../components/form.tsx";
import { ErrorNotice, Notice, Notices } from "../../../../components/notice.tsx";
import type { Source } from "./paste-servers.tsx";
import { type NewServer, newServerFrom } from "./server-form.tsx";
import { TrialOutcome, useTrial } from "./trial.tsx";

type Found = Answer<typeof scopeApi.import.preview.$post>;

export interface Choice {
  as: string;
  isChosen: boolean;
}

/** The choices live in the page, so that they outlast a visit to the form. */
export interface PreviewHandlers {
  choices: ReadonlyMap<string, Choice>;
  onChoose(choices: ReadonlyMap<string, Choice>): void;
  onEdit(server: NewServer): void;
  /** All that was chosen is added, and `path` shows it. */
  onAdded(path: string): void;
}

interface ImportPreviewProps extends PreviewHandlers {
  found: Found;
  source: Source;
  /** The text changed since, and nobody may add what they have not seen. */
  isStale: boolean;
}

export function ImportPreview(props: ImportPreviewProps): ReactNode {
  const { found, source, isStale, choices, onChoose, onEdit, onAdded } = props;
  const { slug: scope } = useScope();
  const { servers: existing = [], file, problems } = useServers().data ?? {};
  const isTaken = (name: string): boolean =>
    existing.some((server) => server.name === name && server.definedIn === scope);
  const rows = found.servers.map((server) => ({
    server,
    choice: choices.get(server.name) ?? { as: server.name, isChosen: !server.exists && !server.refusal },
  }));
  const chosen = rows.flatMap(({ server, choice }) => (choice.isChosen ? [{ name: server.name, as: choice.as }] : []));
  const replaced = chosen.filter(({ as }) => isTaken(as)).length;
  const add = useAction(
    (servers: typeof chosen) =>
      withConsequences((accepted) =>
        scopeApi.import.$post({ param: { scope }, json: { ...source, servers, replace: replaced > 0, accepted } }),
      ),
    {
      inline: true,
      refresh: false,
      onDone({ added, remarks, changeId }, sent) {
        const [only] = added;
        // What was added must not be offered as a replacement of itself while the rest is mended.
        onChoose(
          new Map(
            rows.map(({ server, choice }) => [
              server.name,
              { ...choice, isChosen: choice.isChosen && !added.includes(choice.as) },
            ]),
          ),
        );
        if (only)
          savedToast(
            `${replaced === sent.length ? "Replaced" : "Added"} ${added.length === 1 ? only : plural(added.length, "server")}.`,
            scope,
            {
              file,
              problems,
              remarks,
              changeId,
            },
          );
        if (added.length === sent.length)
          onAdded(only && added.length === 1 ? serverPath(scope, only) : scopePath(scope, "servers"));
      },
    },
  );
  const what = chosen.length > 1 ? plural(chosen.length, "server") : "server";
  return (
    <Form onSubmit={() => add.run(chosen)} error={add.error}>
      <Notices tone="warning" texts={found.warnings} />
      {rows.map(({ server, choice }) => (
        <FoundServer
          key={server.name}
          {...{ server, choice }}
          onEdit={(opened) =>
            onEdit({
              ...opened,
              pasted: {
                name: server.name,
                hasOthers: rows.some(
                  (row) => row.server !== server && (row.choice.isChosen || !isTaken(row.choice.as)),
                ),
              },
            })
          }
          isTaken={isTaken(choice.as) && !add.pending}
          isMasked={source.file !== undefined}
          error={add.result?.skipped.find(({ name }) => name === choice.as)?.reason}
          onChange={(next) => (add.reset(), onChoose(new Map(choices).set(server.name, next)))}
        />
      ))}
      {found.skipped.map(({ name, reason }, index) => (
        <Notice key={index} tone="danger" title={`${name || "One entry"} is left out`}>
          {reason}
        </Notice>
      ))}
      <div className={rows.length > 1 ? "row end save-bar" : "row end"}>
        {rows.length > 1 && (
          <span className="grow">
            {chosen.length} of {rows.length} chosen
          </span>
        )}
        <Button type="submit" variant="primary" disabled={isStale || chosen.length === 0} pending={add.pending}>
          {replaced === 0 || add.pending
            ? `Add ${what}`
            : replaced === chosen.length
              ? `Replace ${what}`
              : `Add ${what}, replacing ${replaced}`}
        </Button>
      </div>
    </Form>
  );
}

interface FoundServerProps {
  server: Found["servers"][number];
  choice: Choice;
  isTaken: boolean;
  /** Its secrets stayed on the host, so only the host can add it. */
  isMasked: boolean;
  /** Why adding it failed. */
  error?: string;
  onChange(choice: Choice): void;
  onEdit(server: NewServer): void;
}

function FoundServer({ server, choice, isTaken, isMasked, error, onChange, onEdit }: FoundServerProps): ReactNode {
  const entry = server.entry as ServerEntry;
  const trial = useTrial(choice.as, entry);
  return (
    <section className="card padded stack" aria-label={server.name}>
      <div className="row top found-heading">
        <input
          type="checkbox"
          aria-label={`Add ${server.name}`}
          checked={choice.isChosen}
          onChange={({ target }) => onChange({ ...choice, isChosen: target.checked })}
        />
        <TextField
          label={`Name for ${server.name}`}
          hideLabel
          mono
          value={choice.as}
          onChange={(as) => onChange({ as, isChosen: true })}
          error={error}
          hint={
            isTaken &&
            (choice.isChosen
              ? "This replaces how the server of that name is reached. Its rules and guardrails stay."
              : "That name exists. Rename this one, or tick it to replace.")
          }
        />
        {!isMasked && (
          <>
            <Button variant="ghost" icon={Pencil} onClick={() => onEdit(newServerFrom(choice.as, entry))}>
              Edit in form
            </Button>
            <Button icon={PlugZap} pending={trial.pending} onClick={() => trial.run()}>
              Test connection
            </Button>
          </>
        )}
      </div>
      <Destination entry={entry} />
      <Notices tone="warning" texts={server.warnings} />
      {server.refusal && (
        <Notice tone="danger" title="It cannot be added as it is">
          <span className="prose">{server.refusal}</span>
        </Notice>
      )}
      {trial.error && <ErrorNotice error={trial.error} />}
      <TrialOutcome trial={trial} />
    </section>
  );
}
