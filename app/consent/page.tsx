"use client";
import type { ReactNode } from "react";
import { isLoopbackHost } from "../../server/domain/server-entry.ts";
import { api } from "../client/api.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { useQueryParam } from "../client/use-query-param.ts";
import { Notice } from "../components/notice.tsx";
import { Loaded } from "../components/states.tsx";
import { Gate } from "../signin/gate.tsx";
import { ActingAs, Decision } from "./decision.tsx";

/** Unlike the client's name, this cannot be made up. */
function recipientOf(redirectUri: string): string {
  const { protocol, hostname, host } = new URL(redirectUri);
  if (!protocol.startsWith("http")) return `The app that opens ${protocol} links`;
  return isLoopbackHost(hostname) ? `A program on this computer (${host})` : `The website ${host}`;
}

export default function ConsentPage(): ReactNode {
  const [request] = useQueryParam("request");
  const asked = useApi(["consent", request], [], () => api.consent.$get({ query: { request } }));
  const answer = useAction((approve: boolean) => api.consent.$post({ json: { request, approve } }), {
    refresh: false,
    onDone: ({ url }) => location.replace(url),
  });
  return (
    <Gate title="Let a client use your tools?">
      <Loaded query={asked}>
        {({ clientName, redirectUri, project, servers }) => (
          <>
            <dl className="facts">
              <dt>Calls itself</dt>
              <dd>
                <strong>{clientName}</strong>
              </dd>
              <dt>Access goes to</dt>
              <dd>{recipientOf(redirectUri)}</dd>
              <ActingAs />
              <dt>Reaches</dt>
              <dd>
                {project ?? "My servers"}
                <div className="hint">{servers.join(", ") || "No enabled server yet"}</div>
              </dd>
            </dl>
            <p className="muted">
              It can call these tools with your secrets and sign-ins, but cannot change any setting. Allow it only if
              you just started this sign-in. You can revoke it in your list of keys.
            </p>
            {answer.result ? (
              <Notice tone="success">Going back to the client. You can close this tab.</Notice>
            ) : (
              <Decision pending={answer.pending} answer={answer.run} />
            )}
          </>
        )}
      </Loaded>
    </Gate>
  );
}
