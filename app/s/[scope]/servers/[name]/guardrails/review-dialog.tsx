import { type ReactNode, useState } from "react";
import { countInvisible, revealInvisible, reviewText } from "../../../../../../server/domain/invisible.ts";
import { plural } from "../../../../../../server/domain/text.ts";
import type { DefinitionChange, Review } from "../../../../../../server/tools/guardrails/pins.ts";
import { serverApi } from "../../../../../client/api.ts";
import { useAction } from "../../../../../client/use-api.ts";
import { Badge } from "../../../../../components/badge.tsx";
import { Button } from "../../../../../components/button.tsx";
import { CodeBlock } from "../../../../../components/code-block.tsx";
import { Dialog } from "../../../../../components/dialog.tsx";
import { Diff } from "../../../../../components/diff.tsx";
import { Switch } from "../../../../../components/field.tsx";
import { Form, SubmitRow } from "../../../../../components/form.tsx";
import { Notice } from "../../../../../components/notice.tsx";
import { toast } from "../../../../../components/toast.tsx";
import { useServer } from "../server-context.ts";

const WHY = { new: "new", changed: "changed", "not-locked": "not as in the lockfile", "broken-lockfile": "unchecked" };

/** It keeps showing what it opened with, so that nothing is swapped in between the reading and the click. */
export function ReviewDialog({
  latest,
  isFirst,
  onClose,
}: {
  latest: Review;
  isFirst: boolean;
  onClose(): void;
}): ReactNode {
  const { param, canEditDefinition } = useServer();
  const [shown, setShown] = useState(latest.changes);
  const [skipped, setSkipped] = useState<ReadonlySet<string>>(new Set());
  const [lock, setLock] = useState(false);
  const hashes = shown.map(({ hash }) => hash).filter((hash) => !skipped.has(hash));
  const accept = useAction(() => serverApi.pin.$post({ param, json: { hashes, lock } }), {
    inline: true,
    onDone: () => (onClose(), toast(`Accepted ${plural(hashes.length, "definition")}.`)),
  });
  const known = new Set(shown.map(({ hash }) => hash));
  return (
    <Dialog title={`${isFirst ? "Pin" : "Review"} ${param.name}`} kind="wide" onClose={onClose}>
      <Form onSubmit={accept.run} error={accept.error}>
        {latest.changes.some(({ hash }) => !known.has(hash)) && (
          <Notice
            tone="warning"
            title="The server has changed again"
            action={<Button onClick={() => (setShown(latest.changes), accept.reset())}>Show the latest</Button>}
          />
        )}
        <p className="hint">
          A model reads all of this as if you had written it. What you do not accept stays withheld.
          {!canEditDefinition && " Only the project's editors can accept."}
        </p>
        {shown.map((change) => (
          <Change key={change.hash} {...{ change, isFirst }}>
            {canEditDefinition && (
              <Switch
                label={`Accept ${titleOf(change)}`}
                hideLabel
                checked={!skipped.has(change.hash)}
                onChange={() => setSkipped(skipped.symmetricDifference(new Set([change.hash])))}
              />
            )}
          </Change>
        ))}
        {canEditDefinition && latest.lockfile && !latest.lockfile.hasServer && (
          <Switch label="Also write the lockfile" hint={latest.lockfile.path} checked={lock} onChange={setLock} />
        )}
        {canEditDefinition && (
          <SubmitRow pending={accept.pending} disabled={hashes.length === 0 && !isFirst}>
            {isFirst ? "Pin" : "Accept"} {plural(hashes.length, "definition")}
          </SubmitRow>
        )}
      </Form>
    </Dialog>
  );
}

function titleOf({ tool }: DefinitionChange): string {
  return tool === null ? "Server instructions" : revealInvisible(tool);
}

function Change({
  change,
  isFirst,
  children,
}: {
  change: DefinitionChange;
  isFirst: boolean;
  children: ReactNode;
}): ReactNode {
  const { why, before, after } = change;
  const title = titleOf(change);
  const invisible = countInvisible(typeof after === "string" ? after : JSON.stringify(after));
  const whole = <CodeBlock label={`Definition of ${title}`} code={reviewText(after)} />;
  return (
    <section className="card padded stack tight" aria-label={title}>
      <div className="row">
        <h3 className={change.tool === null ? undefined : "mono prose"}>{title}</h3>
        {!isFirst && <Badge tone="warning">{WHY[why]}</Badge>}
        {invisible > 0 && <Badge tone="danger">{plural(invisible, "invisible character")}</Badge>}
        <span className="grow" />
        {children}
      </div>
      {why === "changed" ? (
        <Diff label={`Changes to ${title}`} before={reviewText(before)} after={reviewText(after)} />
      ) : isFirst && typeof after !== "string" ? (
        <>
          <p className="prose muted">{revealInvisible(after.description ?? "")}</p>
          <details>
            <summary>Whole definition</summary>
            {whole}
          </details>
        </>
      ) : (
        whole
      )}
    </section>
  );
}
