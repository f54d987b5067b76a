"use client";
import type { ReactNode } from "react";
import { api } from "../../client/api.ts";
import { useAction, useApi } from "../../client/use-api.ts";
import { useQueryParam } from "../../client/use-query-param.ts";
import { Notice } from "../../components/notice.tsx";
import { Loaded } from "../../components/states.tsx";
import { TimeAgo } from "../../components/time-ago.tsx";
import { Gate } from "../../signin/gate.tsx";
import { ActingAs, Decision } from "../decision.tsx";
import "./machine.css";

const loginApi = api["machine-logins"][":code"];

export default function MachinePage(): ReactNode {
  const [code] = useQueryParam("code", "-");
  const param = { code: encodeURIComponent(code) };
  const login = useApi(["machine-login", code], [], () => loginApi.$get({ param }));
  const answer = useAction((approve: boolean) => loginApi.$put({ param, json: { approve } }), { refresh: false });
  if (answer.result)
    return (
      <Gate title={answer.result.approved ? "Machine signed in" : "Sign-in denied"}>
        <p className="muted">
          {answer.result.approved ? "Go back to your terminal." : "The machine got nothing."} You can close this tab.
        </p>
      </Gate>
    );
  return (
    <Gate title="Sign in this machine?">
      <Loaded query={login}>
        {({ machine, address, yourAddress, startedAt }) => (
          <>
            <p className="muted">Check that your terminal shows the same code.</p>
            <p className="machine-code mono">{code}</p>
            <dl className="facts">
              <dt>Machine</dt>
              <dd>
                <strong>{machine}</strong>
              </dd>
              <dt>Asked</dt>
              <dd>
                <TimeAgo at={startedAt} />, from {address}
                {address !== yourAddress && (
                  <div className="hint">This browser is at another address: {yourAddress}</div>
                )}
              </dd>
              <ActingAs />
            </dl>
            <Notice tone="warning">
              It can read your own secrets and call the tools of all your projects. If someone sent you this link, deny
              it.
            </Notice>
            <Decision pending={answer.pending} answer={answer.run} />
          </>
        )}
      </Loaded>
    </Gate>
  );
}
