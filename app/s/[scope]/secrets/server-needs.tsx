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
import { type Need, useSecrets } from "./use-secrets.ts";

const STATES: Record<Need["secrets"][number]["state"], [Tone, string]> = {
  own: ["success", "Your secret"],
  shared: ["success", "Shared by the project"],
  environment: ["success", "From the host's environment"],
  missing: ["danger", "Missing"],
  withheld: ["warning", "Withheld until it is granted"],
};

export function ServerNeeds({ need, onSet }: { need: Need; onSet(name: string): void }): ReactNode {
  const { slug } = useScope();
  // The grant is for what was on screen when the dialog opened, whatever has changed since.
  const [reviewed, setReviewed] = useState<Need>();
  return (
    <div className="card divided" role="group" aria-label={need.server}>
      <div className="row">
        <Link href={serverPath(slug, need.server)}>
          <strong>{need.server}</strong>
        </Link>
        {!need.enabled && <Badge>disabled</Badge>}
      </div>
      {need.secrets.map(({ name, state }) => (
        <div key={name} className="row">
          <code className="prose">{name}</code>
          <span className="grow" />
          <StatusDot tone={STATES[state][0]}>{STATES[state][1]}</StatusDot>
          {state === "missing" && (
            <Button small aria-label={`Set ${name}`} onClick={() => onSet(name)}>
              Set
            </Button>
          )}
          {state === "withheld" && (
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

function GrantDialog({
  need: { server, definedIn, destination, destinationId, secrets },
  onClose,
}: {
  need: Need;
  onClose(): void;
}): ReactNode {
  const { canManage } = useScope();
  const heldBy = (names: string[] = []): boolean => secrets.some(({ name }) => names.includes(name));
  const hasOwn = heldBy(useSecrets(OWN_SCOPE).data?.names);
  const hasShared = heldBy(useSecrets(definedIn).data?.names);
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
        {(hasOwn || !hasShared) && (
          <Button variant="primary" pending={grant.pending} onClick={() => grant.run(false)}>
            Grant my secrets
          </Button>
        )}
      </div>
    </Dialog>
  );
}
