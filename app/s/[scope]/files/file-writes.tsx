import { Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { plural } from "../../../../server/domain/text.ts";
import { scopeApi } from "../../../client/api.ts";
import { REVERTING, withChoices } from "../../../client/choices.tsx";
import { useScope } from "../../../client/session.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { Button } from "../../../components/button.tsx";
import { DiffLines } from "../../../components/diff.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { TimeAgo } from "../../../components/time-ago.tsx";
import { toast } from "../../../components/toast.tsx";
import { RELOAD_REMINDER } from "./shown-link.ts";

export function FileWrites(): ReactNode {
  const { slug: scope } = useScope();
  const query = useApi(["link-writes", scope], ["links"], () => scopeApi.link.writes.$get({ param: { scope } }));
  const undo = useAction(
    (number: number) =>
      withChoices(
        (json) => scopeApi.link.writes[":number"].undo.$post({ param: { scope, number: String(number) }, json }),
        REVERTING,
      ),
    {
      onDone({ folder, differences }) {
        const waits = folder && differences.length > 0 ? " The project changes once you accept the proposal." : "";
        toast(`Undone.${waits} ${RELOAD_REMINDER}`);
      },
    },
  );
  return (
    <Section title="Writes" description="What Toolyard last wrote to this file, with secrets masked.">
      <Loaded query={query}>
        {({ writes }) =>
          writes.length === 0 ? (
            <p className="card padded muted">Nothing yet. The file changes when you edit a server.</p>
          ) : (
            <div className="card divided">
              {writes.map(({ number, at, diff, canUndo, whyNoUndo }, index) => {
                const count = (kind: string): number => diff.filter((line) => line.kind === kind).length;
                return (
                  <details key={number} className="files-line files-write" open={index === 0}>
                    <summary>
                      <TimeAgo at={at} />
                      <span className="muted">{` · ${plural(count("added"), "line")} added, ${count("removed")} removed`}</span>
                    </summary>
                    <DiffLines lines={diff} label={`Write ${number}`} />
                    {canUndo && (
                      <Button small icon={Undo2} pending={undo.pending} onClick={() => undo.run(number)}>
                        Undo this write
                      </Button>
                    )}
                    {whyNoUndo && <p className="hint">There is no Undo for this write. {whyNoUndo}</p>}
                  </details>
                );
              })}
            </div>
          )
        }
      </Loaded>
    </Section>
  );
}
