import { type ReactNode, useId, useState } from "react";
import { changeLines } from "../../server/domain/agent-change.ts";
import { api } from "../client/api.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Button } from "../components/button.tsx";
import { Dialog } from "../components/dialog.tsx";
import { DiffLines } from "../components/diff.tsx";
import { Switch } from "../components/field.tsx";
import { SubmitRow } from "../components/form.tsx";
import { ErrorNotice } from "../components/notice.tsx";
import { Loaded } from "../components/states.tsx";
import { toast } from "../components/toast.tsx";
import type { ShownAgent } from "./use-agents.ts";

/** `allow` is `connect` with the switch for scripts already on. */
export type Verb = "connect" | "allow" | "disconnect";

/** Shows what would be written, and then writes just that. */
export function ChangeDialog({ agent, verb, onClose }: { agent: ShownAgent; verb: Verb; onClose(): void }): ReactNode {
  const { id, label, state, canAllowScripts, allowsScripts } = agent;
  const [allowScripts, setAllowScripts] = useState(verb === "allow");
  const route = api.agents[":agent"];
  const send = (json: { dryRun?: true; seen?: string }): ReturnType<typeof route.connect.$post> =>
    verb === "disconnect"
      ? route.disconnect.$post({ param: { agent: id }, json })
      : route.connect.$post({ param: { agent: id }, json: { ...json, allowScripts } });
  // Read once for each opening, so that it does not change under the reader's eyes.
  const preview = useApi(["agent-change", useId(), allowScripts], [], () => send({ dryRun: true }), {
    keepPrevious: true,
  });
  const action = verb === "disconnect" ? "Disconnect" : state === "connected" ? "Update" : "Connect";
  const apply = useAction((seen: string) => send({ seen }), {
    inline: true,
    onDone({ files }) {
      toast(
        `${label} is ${action.toLowerCase().replace(/e$/, "")}ed.${files.length > 0 ? " Restart it to see the change." : ""}`,
      );
      onClose();
    },
  });
  const lookAgain = (): void => (apply.reset(), void preview.refetch());
  return (
    <Dialog kind="wide" title={`${action} ${label}`} onClose={onClose}>
      <Loaded query={preview}>
        {(change) => (
          <>
            {changeLines(change, label, { isDone: false }).map((line) => (
              <p key={line} className="prose">
                {line}
              </p>
            ))}
            {change.files.map(({ path, diff }) => (
              <div key={path} className="stack tight">
                <code className="prose muted">{path}</code>
                <DiffLines lines={diff} label={`Changes to ${path}`} />
              </div>
            ))}
            {verb !== "disconnect" && canAllowScripts && !allowsScripts && (
              <Switch label="Allow scripts without asking" checked={allowScripts} onChange={setAllowScripts} />
            )}
            <p className="prose muted">{change.notes.join(" ")}</p>
            {apply.error && (
              <ErrorNotice error={apply.error} action={<Button onClick={lookAgain}>Look again</Button>} />
            )}
            <SubmitRow
              onCancel={onClose}
              pending={apply.pending || preview.isFetching}
              onClick={() => apply.run(change.seen)}
            >
              {action}
            </SubmitRow>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
