"use client";
import { type ReactNode, useState } from "react";
import { usesOAuth } from "../../server/domain/server-entry.ts";
import type { ServerSummary } from "../../server/tools/servers/server-reports.ts";
import { type Answer, api, serverApi } from "../client/api.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Badge } from "./badge.tsx";
import { Button } from "./button.tsx";
import { TextField } from "./field.tsx";
import { Form } from "./form.tsx";
import { Notice } from "./notice.tsx";
import { ConnectButton } from "./sign-in-button.tsx";
import { TimeAgo } from "./time-ago.tsx";
import { toast } from "./toast.tsx";

const signInApi = serverApi["sign-in"];
type Status = Answer<typeof signInApi.$get>;

interface SignInProps {
  server: Pick<ServerSummary, "entry" | "state">;
  param: { scope: string; name: string };
}

/** True where `SignInNotice` says all there is to say about the server's problem. */
export function isSignInProblem({ entry, state }: SignInProps["server"]): boolean {
  return entry.auth !== undefined || (state === "needs-auth" && usesOAuth(entry));
}

/** The viewer's own sign-in to a server. It shows nothing for a server that wants none. */
export function SignInNotice({ server: { entry, state }, param }: SignInProps): ReactNode {
  const { data: status } = useApi(
    ["sign-in", param],
    ["sign-ins", "status", "servers"],
    () => signInApi.$get({ param }),
    {
      enabled: usesOAuth(entry),
    },
  );
  if (entry.auth)
    return (
      <Notice title="Usable by Pi only">
        It sends the credential of Pi&apos;s provider <code>{entry.auth.provider}</code>, which Toolyard does not hold.
        The entry stays in Pi&apos;s file, and the gateway does not offer its tools.
      </Notice>
    );
  if (!status || !usesOAuth(entry)) return null;
  if (status.waiting) return <Waiting param={param} waiting={status.waiting} />;
  if (status.signedIn) return <SignedIn param={param} status={status} isRefused={state === "needs-auth"} />;
  if (state !== "needs-auth" && !status.problem) return null;
  return (
    <Notice tone="warning" title="Sign-in needed" action={<ConnectButton variant="primary" param={param} />}>
      <p className="prose">{status.problem ?? "Approve it in a new tab, and your agents can use this server."}</p>
    </Notice>
  );
}

function SignedIn({
  param,
  status,
  isRefused,
}: Pick<SignInProps, "param"> & { status: Status; isRefused: boolean }): ReactNode {
  const { scopes, missingScopes, expiresAt, renews, problem, fileProblem } = status;
  const disconnect = useAction(() => signInApi.$delete({ param }), {
    onDone: ({ problem }) => (problem ? toast(`Disconnected. ${problem}`, { tone: "danger" }) : toast("Disconnected.")),
  });
  const wantsMore = missingScopes.length > 0;
  const needsAction = wantsMore || isRefused;
  return (
    <Notice
      tone={needsAction || fileProblem ? "warning" : "success"}
      title={wantsMore ? "It asks for more access" : isRefused ? "It refuses your sign-in" : "Signed in"}
      action={
        <>
          {needsAction && <ConnectButton variant="primary" param={param} />}
          <Button pending={disconnect.pending} onClick={() => disconnect.run()}>
            Disconnect
          </Button>
        </>
      }
    >
      <div className="stack tight">
        <Scopes label="Scopes" scopes={scopes} />
        <Scopes label="Also wanted" scopes={missingScopes} />
        <p>
          {expiresAt === undefined ? (
            "The token has no stated expiry"
          ) : (
            <>
              Token expiry: <TimeAgo at={expiresAt} />
            </>
          )}
          {renews ? " (renewed automatically)" : " (connect again when it ends)"}
        </p>
        {problem && <p className="prose">{problem}</p>}
        {fileProblem && <p className="prose">Pi does not have this sign-in. {fileProblem}</p>}
      </div>
    </Notice>
  );
}

function Scopes({ label, scopes }: { label: string; scopes: string[] }): ReactNode {
  if (scopes.length === 0) return null;
  return (
    <div className="row" role="group" aria-label={label}>
      {label}:
      {scopes.map((scope) => (
        <Badge key={scope}>{scope}</Badge>
      ))}
    </div>
  );
}

function Waiting({
  param,
  waiting,
}: Pick<SignInProps, "param"> & { waiting: NonNullable<Status["waiting"]> }): ReactNode {
  const [url, setUrl] = useState("");
  const finish = useAction(() => api.oauth.finish.$post({ json: { url } }), { inline: true });
  const cancel = useAction(() => signInApi.attempt.$delete({ param }));
  return (
    <Notice
      tone="accent"
      title="Waiting for your approval"
      action={
        <Button pending={cancel.pending} onClick={() => cancel.run()}>
          Cancel
        </Button>
      }
    >
      <Form className="stack tight" onSubmit={finish.run} error={finish.error}>
        <p>
          Approve it on{" "}
          <a className="link" href={waiting.authorizationUrl} target="_blank" rel="noreferrer">
            the sign-in page
          </a>
          .{" "}
          {waiting.needsPaste
            ? "That ends on a page that does not load:"
            : "If that ends on a page that does not say Connected,"}{" "}
          paste its address here.
        </p>
        <TextField
          mono
          hideLabel
          label="Address after approving"
          placeholder={`${waiting.redirectUri}?code=…`}
          value={url}
          onChange={setUrl}
          error={finish.fields.url}
        />
        <div className="row">
          <Button type="submit" pending={finish.pending}>
            Finish sign-in
          </Button>
        </div>
      </Form>
    </Notice>
  );
}
