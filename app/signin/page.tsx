"use client";
import { type ReactNode, useEffect, useState } from "react";
import { messageOf } from "../../server/domain/errors.ts";
import { pageAfterSignIn, postToAuth } from "../client/auth.ts";
import { useQueryParam } from "../client/use-query-param.ts";
import { CodeBlock } from "../components/code-block.tsx";
import { Notice } from "../components/notice.tsx";
import { Loading } from "../components/states.tsx";
import { Gate } from "./gate.tsx";
import { PasswordForm } from "./password-form.tsx";
import { ProviderButtons } from "./providers.tsx";
import { signInProblem } from "./sign-in-errors.ts";

const SPENT_TOKEN = "That link was already used, or it has expired. Each link works once.";

/** Resolves to what went wrong, if anything did. */
async function redeem(token: string): Promise<string | undefined> {
  const { ok } = await postToAuth("callback/link", { token });
  // Someone who opens a spent link in a browser that it already signed in has nothing to mend.
  if (!ok && !(await fetch("/api/v1/me")).ok) return SPENT_TOKEN;
  location.replace(pageAfterSignIn());
}

export default function SignInPage(): ReactNode {
  const [{ isBusy, problem }, setState] = useState<{ isBusy: boolean; problem?: string }>({ isBusy: false });
  const [errorCode] = useQueryParam("error");
  const [next] = useQueryParam("next", "/");

  useEffect(() => {
    const redeemToken = async (): Promise<void> => {
      const token = location.hash.slice(1);
      if (!token) return;
      history.replaceState(history.state, "", location.pathname + location.search);
      setState({ isBusy: true });
      const problem = await redeem(token).catch(messageOf);
      if (problem) setState({ isBusy: false, problem });
    };
    const listener = (): void => void redeemToken();
    listener();
    addEventListener("hashchange", listener);
    return () => removeEventListener("hashchange", listener);
  }, []);

  const shown = problem ?? (errorCode && signInProblem(errorCode));
  return (
    <Gate title="Sign in to Toolyard">
      {shown && <Notice tone="danger">{shown}</Notice>}
      {isBusy ? (
        <Loading label="Signing you in" />
      ) : (
        <>
          <PasswordForm />
          <ProviderButtons next={next} />
          <p className="hint">
            No account, or lost your password? Ask an admin for a link. If you run this Toolyard yourself, this command
            on its machine signs you in, and you can then choose a new password under Account:
          </p>
          <CodeBlock label="Command" code="toolyard open" />
        </>
      )}
    </Gate>
  );
}
