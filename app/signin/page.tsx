"use client";
import { type ReactNode, useEffect, useState } from "react";
import { messageOf } from "../../server/model/errors.ts";
import { pageAfterSignIn, postToAuth } from "../client/auth.ts";
import { CodeBlock } from "../components/code-block.tsx";
import { Notice } from "../components/notice.tsx";
import { Loading } from "../components/states.tsx";
import { Logo } from "../shell/logo.tsx";

const SPENT_LINK = "That link was already used, or it has expired. Each link works once.";

/** Resolves to what went wrong, if anything did. */
async function redeem(token: string): Promise<string | undefined> {
  const { ok } = await postToAuth("callback/link", { token });
  // Someone who opens a spent link in a browser that it already signed in has nothing to mend.
  if (!ok && !(await fetch("/api/v1/me")).ok) return SPENT_LINK;
  location.replace(pageAfterSignIn());
}

export default function SignInPage(): ReactNode {
  const [{ isBusy, problem }, setState] = useState<{ isBusy: boolean; problem?: string }>({ isBusy: false });

  useEffect(() => {
    const followLink = async (): Promise<void> => {
      const token = location.hash.slice(1);
      if (!token) return;
      history.replaceState(history.state, "", location.pathname + location.search);
      setState({ isBusy: true });
      const problem = await redeem(token).catch(messageOf);
      if (problem) setState({ isBusy: false, problem });
    };
    const listener = (): void => void followLink();
    listener();
    addEventListener("hashchange", listener);
    return () => removeEventListener("hashchange", listener);
  }, []);

  return (
    <main className="centered">
      <title>Sign in · Toolyard</title>
      <div className="card padded stack">
        <Logo size={32} />
        <h1>Sign in to Toolyard</h1>
        {problem && <Notice tone="danger">{problem}</Notice>}
        {isBusy ? (
          <Loading label="Signing you in" />
        ) : (
          <>
            <p className="muted">Run this on the machine where Toolyard runs. It opens a link that signs you in.</p>
            <CodeBlock label="Command" code="toolyard open" />
          </>
        )}
      </div>
    </main>
  );
}
