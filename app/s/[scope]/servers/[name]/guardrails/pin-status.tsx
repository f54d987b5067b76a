import { type ReactNode, useState } from "react";
import { plural } from "../../../../../../server/domain/text.ts";
import type { Review } from "../../../../../../server/tools/guardrails/pins.ts";
import { serverApi } from "../../../../../client/api.ts";
import { useScope } from "../../../../../client/session.ts";
import { useAction, useApi } from "../../../../../client/use-api.ts";
import { setQueryParams, useQueryParam } from "../../../../../client/use-query-param.ts";
import { StatusDot } from "../../../../../components/badge.tsx";
import { Button } from "../../../../../components/button.tsx";
import { ConfirmRequest } from "../../../../../components/dialog.tsx";
import { Notice } from "../../../../../components/notice.tsx";
import { Loaded } from "../../../../../components/states.tsx";
import { TimeAgo } from "../../../../../components/time-ago.tsx";
import { useServer } from "../server-context.ts";
import { ReviewDialog } from "./review-dialog.tsx";

const openReview = (): void => setQueryParams({ tab: "guardrails", review: "open" });

/** For the top of the server's page: what waits for review, or else the offer to pin a project's server. */
export function PinNotice(): ReactNode {
  const { server, param } = useServer();
  const { isProject, canEdit } = useScope();
  const [tab] = useQueryParam("tab");
  const { pin, definedIn, tools, revision } = server;
  const review = (label: string): ReactNode => <Button onClick={openReview}>{label}</Button>;
  if (pin?.problem)
    return (
      <Notice tone="danger" title="The lockfile cannot be used">
        <p className="prose">{pin.problem}</p>
      </Notice>
    );
  if (tab === "guardrails") return null;
  if (pin?.toReview)
    return (
      <Notice tone="warning" title={`${plural(pin.toReview, "definition")} withheld`} action={review("Review")}>
        The server is pinned, so agents get new and changed definitions only after a review.
      </Notice>
    );
  // Once somebody has edited the server, the offer has been seen.
  if (pin || !isProject || !canEdit || definedIn !== param.scope || tools.length === 0 || revision > 1) return null;
  return (
    <Notice tone="accent" title="Pin its tools?" action={review("Review and pin")}>
      Every member&apos;s agent reads these definitions. Once they are pinned, a change waits for review.
    </Notice>
  );
}

export function PinStatus(): ReactNode {
  const { param } = useServer();
  const query = useApi(["pin", param], ["servers", "status"], () => serverApi.pin.$get({ param, query: {} }));
  return (
    <Loaded query={query}>{({ listed, ...review }) => <Status review={review as Review} isListed={listed} />}</Loaded>
  );
}

function Status({ review, isListed }: { review: Review; isListed: boolean }): ReactNode {
  const { param, canEditDefinition } = useServer();
  const [reviewing, setReviewing] = useQueryParam("review");
  const [isUnpinning, setUnpinning] = useState(false);
  const lock = useAction(() => serverApi.pin.$post({ param, json: { hashes: [], lock: true } }));
  const { isHeld, pinned, lockfile, changes } = review;
  const isFirst = !pinned && !lockfile?.hasServer;
  const canChange = canEditDefinition && !lockfile?.problem;
  const canReview = isListed && !lockfile?.problem && (isHeld ? changes.length > 0 : canEditDefinition);
  return (
    <div className="card padded row">
      <div className="grow stack tight" style={{ flexBasis: 240 }}>
        <StatusDot tone={!isHeld ? "neutral" : changes.length > 0 ? "warning" : "success"}>
          <strong>
            {!isHeld
              ? "Not pinned"
              : changes.length > 0
                ? `Pinned, with ${plural(changes.length, "definition")} withheld`
                : "Pinned"}
          </strong>
        </StatusDot>
        <p className="hint prose">
          {!isListed && "It has not listed its tools here yet. "}
          {!isHeld && "The server can change what it tells the model at any time. "}
          {pinned && (
            <>
              Last reviewed by {pinned.by}, <TimeAgo at={pinned.at} />.{" "}
            </>
          )}
          {lockfile?.hasServer && `Locked in ${lockfile.path}.`}
        </p>
      </div>
      <div className="row">
        {canChange && pinned && lockfile && !lockfile.hasServer && (
          <Button pending={lock.pending} onClick={() => lock.run()}>
            Write lockfile
          </Button>
        )}
        {canChange && isHeld && <Button onClick={() => setUnpinning(true)}>Unpin</Button>}
        {canReview && (
          <Button variant={isHeld ? "primary" : "secondary"} onClick={openReview}>
            {isFirst ? "Review and pin" : "Review changes"}
          </Button>
        )}
      </div>
      {reviewing && canReview && <ReviewDialog latest={review} isFirst={isFirst} onClose={() => setReviewing("")} />}
      {isUnpinning && (
        <ConfirmRequest
          title={`Unpin ${param.name}?`}
          confirmLabel="Unpin"
          request={() => serverApi.pin.$delete({ param })}
          onClose={() => setUnpinning(false)}
        >
          Whatever is withheld now, and every later change, reaches agents without review.
        </ConfirmRequest>
      )}
    </div>
  );
}
