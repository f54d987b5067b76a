import type { ReactNode } from "react";
import { scopeApi } from "../../../client/api.ts";
import { useAction } from "../../../client/use-api.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { ErrorNotice } from "../../../components/notice.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { useToast } from "../../../components/toast.tsx";
import type { ShownLink } from "./shown-link.ts";

type Difference = ShownLink["differences"][number];
type Keep = "file" | "toolyard";

export function Differences({ link }: { link: ShownLink }): ReactNode {
  if (link.differences.length === 0) return null;
  const description = link.folder
    ? "What arrives in a project's file changes nothing here until you accept it. Read each command before you do."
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
  const { id, server, kind, toolyard, file, fields } = difference;
  const toast = useToast();
  const settle = useAction(
    (keep: Keep) => scopeApi.link.settle.$post({ param: { scope }, json: { ids: [id], keep } }),
    {
      inline: true,
      onDone: (_, keep) => toast(`Kept ${keep === "file" ? "the file's" : "Toolyard's"} version of ${server}.`),
    },
  );
  const isProposal = kind === "proposal";
  const proposed = !toolyard ? "Proposed new server" : file ? "Proposed change" : "Proposed removal";
  const sides = [
    { keep: "toolyard", title: "In Toolyard", entry: toolyard, action: isProposal ? "Reject" : "Keep Toolyard's" },
    { keep: "file", title: "In the file", entry: file, action: isProposal ? "Accept" : "Keep the file's" },
  ] as const;
  return (
    <article className="card padded stack" aria-label={server}>
      <div className="row">
        <h3 className="mono files-path">{server}</h3>
        <Badge tone={isProposal ? "accent" : "warning"}>{isProposal ? proposed : "Conflict"}</Badge>
        {toolyard && file && <span className="hint">Differs in {fields.join(", ")}</span>}
      </div>
      <div className="files-sides">
        {sides.map(({ keep, title, entry, action }) => (
          <div key={keep} className="files-side" role="group" aria-label={title}>
            <span className="muted">{title}</span>
            <Version entry={entry} marked={toolyard && file ? fields : []} />
            <Button pending={settle.pending} onClick={() => settle.run(keep)}>
              {action}
            </Button>
          </div>
        ))}
      </div>
      {settle.error && <ErrorNotice error={settle.error} />}
    </article>
  );
}

/** Lines wrap and never scroll, so no part of a command is out of sight. */
function Version({ entry, marked }: { entry: object | null; marked: string[] }): ReactNode {
  if (!entry) return <p className="files-version muted">No such server.</p>;
  return (
    <div className="files-version mono">
      {Object.entries(entry).map(([field, value]) => (
        <div key={field} data-tone={marked.includes(field) ? "warning" : undefined}>
          {field}: {JSON.stringify(value, null, 2)}
        </div>
      ))}
    </div>
  );
}
