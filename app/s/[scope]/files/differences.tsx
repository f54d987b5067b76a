import type { ReactNode } from "react";
import { revealInvisible, visibleJson } from "../../../../server/domain/invisible.ts";
import { ENDS, PI_RUNS_THE_FILE } from "../../../../server/domain/proposals.ts";
import { scopeApi } from "../../../client/api.ts";
import { askForChoices, withChoices } from "../../../client/choices.tsx";
import { useAction } from "../../../client/use-api.ts";
import { Badge } from "../../../components/badge.tsx";
import { ErrorNotice } from "../../../components/notice.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { SteadyButton } from "../../../components/steady-button.tsx";
import { toast } from "../../../components/toast.tsx";
import type { ShownLink } from "./shown-link.ts";

type Difference = ShownLink["differences"][number];
type Keep = "file" | "toolyard";

export function Differences({ link }: { link: ShownLink }): ReactNode {
  if (link.differences.length === 0) return null;
  const description = link.folder
    ? "Someone changed the project's file, and Toolyard takes a change in only when you accept it. Read each command before you do."
    : "These were changed both here and in the file. Each side keeps its version until you choose.";
  return (
    <Section title="Waiting for you" description={description}>
      {link.differences.map((difference) => (
        <DifferenceCard key={difference.id} scope={link.scope} difference={difference} />
      ))}
    </Section>
  );
}

function DifferenceCard({ scope, difference }: { scope: string; difference: Difference }): ReactNode {
  const { id, server, from, kind, ends, toolyard, file, fields, conflicts } = difference;
  const settle = useAction(
    (keep: Keep) => scopeApi.link.settle.$post({ param: { scope }, json: { ids: [id], keep } }),
    {
      inline: true,
      onDone: (_, keep) => toast(`Kept ${keep === "file" ? "the file's" : "Toolyard's"} version of ${server}.`),
    },
  );
  const wording = {
    title: `Choose for each key of ${server}`,
    explanation: "Choose what to keep.",
    sides: { ours: "In Toolyard", theirs: "In the file" },
    confirmLabel: "Keep these",
  };
  const merge = useAction(
    async () => {
      const first = await askForChoices(conflicts, wording);
      return withChoices(
        ({ choices }) =>
          scopeApi.link.settle.$post({ param: { scope }, json: { ids: [id], choices: { ...first, ...choices } } }),
        wording,
      );
    },
    { inline: true, onDone: () => toast(`Merged both versions of ${server}.`) },
  );
  const error = settle.error ?? merge.error;
  const isProposal = kind === "proposal";
  const changed = from === server ? "Proposed change" : `Proposed rename from ${from}`;
  const proposed = !toolyard ? "Proposed new server" : file ? changed : "Proposed removal";
  const sides = [
    { keep: "toolyard", title: "In Toolyard", entry: toolyard, action: isProposal ? "Reject" : "Keep Toolyard's" },
    { keep: "file", title: "In the file", entry: file, action: isProposal ? "Accept" : "Keep the file's" },
  ] as const;
  return (
    <article className="card padded stack" aria-label={server}>
      <div className="row">
        <h3 className="mono files-path">{server}</h3>
        <Badge tone={isProposal ? "accent" : "warning"}>{isProposal ? proposed : "Conflict"}</Badge>
        {toolyard && file && fields.length > 0 && <span className="hint">Differs in {fields.join(", ")}</span>}
      </div>
      <p className="muted">
        {PI_RUNS_THE_FILE} {ends && ENDS[ends]}
      </p>
      {conflicts.some((conflict) => conflict.kind !== "server") && (
        <div className="row">
          <SteadyButton variant="primary" pending={merge.pending} onClick={() => merge.run()}>
            Choose for each key
          </SteadyButton>
        </div>
      )}
      <div className="files-sides">
        {sides.map(({ keep, title, entry, action }) => (
          <div key={keep} className="files-side" role="group" aria-label={title}>
            <span className="muted">{title}</span>
            <Version entry={entry} marked={toolyard && file ? fields : []} />
            <SteadyButton pending={settle.pending} onClick={() => settle.run(keep)}>
              {action}
            </SteadyButton>
          </div>
        ))}
      </div>
      {error && <ErrorNotice error={error} />}
    </article>
  );
}

/** Lines wrap and never scroll, so no part of a command is out of sight. */
function Version({ entry, marked }: { entry: object | null; marked: string[] }): ReactNode {
  if (!entry) return <p className="files-version muted">This version does not have the server.</p>;
  return (
    <div className="files-version mono">
      {Object.entries(entry).map(([field, value]) => (
        <div key={field} data-tone={marked.includes(field) ? "warning" : undefined}>
          {revealInvisible(field)}: {visibleJson(value)}
        </div>
      ))}
    </div>
  );
}
