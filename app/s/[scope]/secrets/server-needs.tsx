import { type ReactNode, useState } from "react";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import type { ServerEntry } from "../../../../server/domain/server-entry.ts";
import { serverApi } from "../../../client/api.ts";
import { serverPath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { Badge, StatusDot, type Tone } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { Destination } from "../../../components/destination.tsx";
import { Dialog } from "../../../components/dialog.tsx";
import { Link } from "../../../components/link.tsx";
import { ErrorNotice } from "../../../components/notice.tsx";
import { type Need, secretsOf, useSecrets } from "./use-secrets.ts";

const STATES: Record<Need["secrets"][number]["state"], [Tone, string]> = {
  own: ["success", "Your secret"],
  shared: ["success", "Shared by the project"],
  environment: ["success", "From the host's environment"],
  missing: ["danger", "Missing"],
  withheld: ["warning", "Withheld until it is granted"],
};

/** The project's secrets that wait for a grant. A person's own secret of that name hides this from its `state`. */
function useWithheldShared({ definedIn, secrets }: Need): string[] {
  const shared = useSecrets(definedIn).data?.names ?? [];
  if (definedIn === OWN_SCOPE) return [];
  return secrets.flatMap(({ name, isSharedToo }) => (shared.includes(name) && !isSharedToo ? name : []));
}

export function ServerNeeds({ need, onSet }: { need: Need; onSet(name: string): void }): ReactNode {
  const { slug, canManage } = useScope();
  const withheldShared = useWithheldShared(need);
  // The grant is for what was on screen when the dialog opened, whatever has changed since.
  const [reviewed, setReviewed] = useState<Need>();
  return (
    <div className="card divided" role="group" aria-label={need.server}>
      <div className="row">
        <Link href={serverPath(slug, need.server)}>
          <strong>{need.server}</strong>
        </Link>
        {!need.enabled && <Badge>disabled</Badge>}
        {!need.runsHere && need.definedIn !== OWN_SCOPE && (
          <span className="hint">
            It runs on your own machine, so it gets none of the project&apos;s shared secrets.
          </span>
        )}
      </div>
      {secretsOf(need).map(({ name, state }) => (
        <div key={name} className="row">
          <code className="prose">{name}</code>
          <span className="grow" />
          <StatusDot tone={STATES[state][0]}>{STATES[state][1]}</StatusDot>
          {canManage && state !== "withheld" && withheldShared.includes(name) && (
            <StatusDot tone="warning">The shared one is withheld</StatusDot>
          )}
          {state === "missing" && (
            <Button small aria-label={`Set ${name}`} onClick={() => onSet(name)}>
              Set
            </Button>
          )}
          {(state === "withheld" || (canManage && withheldShared.includes(name))) && (
            <Button small variant="primary" onClick={() => setReviewed(need)}>
              Review and grant
            </Button>
          )}
        </div>
      ))}
      {reviewed && <GrantDialog need={reviewed} onClose={() => setReviewed(undefined)} />}
    </div>
  );
}

function GrantDialog({ need, onClose }: { need: Need; onClose(): void }): ReactNode {
  const { server, definedIn, destination, destinationId, secrets } = need;
  const { canManage } = useScope();
  const own = useSecrets(OWN_SCOPE).data?.names ?? [];
  const withheldShared = useWithheldShared(need);
  const hasShared = withheldShared.length > 0;
  // The owner's own may be a variable of the host's, which is in neither list.
  const hasOwn = secrets.some(
    ({ name, state }) => state === "withheld" && (own.includes(name) || !withheldShared.includes(name)),
  );
  const grant = useAction(
    (shared: boolean) =>
      serverApi.grant.$post({ param: { scope: definedIn, name: server }, json: { destinationId, shared } }),
    { inline: true, onDone: onClose },
  );
  return (
    <Dialog title={`Grant secrets to ${server}?`} kind="wide" onClose={onClose}>
      <p>
        Someone else wrote or changed where this server leads. Granting sends{" "}
        <code>{secrets.map(({ name }) => name).join(", ")}</code> here:
      </p>
      <div className="card padded">
        <Destination entry={destination as ServerEntry} />
      </div>
      <p className="muted">
        If anyone else changes any of this, the secrets are withheld again.
        {hasShared && !canManage && " Only a manager can grant the project's shared secrets."}
      </p>
      {grant.error && <ErrorNotice error={grant.error} />}
      <div className="row end">
        <Button onClick={onClose}>Cancel</Button>
        {hasShared && canManage && (
          <Button variant={hasOwn ? "secondary" : "primary"} pending={grant.pending} onClick={() => grant.run(true)}>
            Grant the shared secrets
          </Button>
        )}
        {hasOwn && (
          <Button variant="primary" pending={grant.pending} onClick={() => grant.run(false)}>
            Grant my secrets
          </Button>
        )}
      </div>
    </Dialog>
  );
}
