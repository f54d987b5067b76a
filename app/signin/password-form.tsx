import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { asToolyardError, ToolyardError } from "../../server/domain/errors.ts";
import { pageAfterSignIn, postToAuth } from "../client/auth.ts";
import { Button } from "../components/button.tsx";
import { TextField } from "../components/field.tsx";
import { Form } from "../components/form.tsx";
import { signInProblem } from "./sign-in-errors.ts";

export function PasswordForm(): ReactNode {
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const signIn = useMutation({
    async mutationFn() {
      const response = await postToAuth("callback/password", { email, password });
      if (response.ok) return location.replace(pageAfterSignIn());
      const { url } = (await response.json()) as { url?: string };
      throw new ToolyardError("unauthenticated", signInProblem(URL.parse(url ?? "")?.searchParams.get("error") ?? ""));
    },
  });
  return (
    <Form onSubmit={signIn.mutate} error={signIn.error ? asToolyardError(signIn.error) : undefined}>
      <TextField label="Email" type="email" autoComplete="username" value={email} onChange={setEmail} />
      <TextField
        label="Password"
        type="password"
        autoComplete="current-password"
        value={password}
        onChange={setPassword}
      />
      <Button type="submit" variant="primary" pending={signIn.isPending || signIn.isSuccess}>
        Sign in
      </Button>
    </Form>
  );
}
