const MESSAGES = new Map([
  ["CredentialsSignin", "That email or password is wrong."],
  ["limit_exceeded", "Too many attempts. Try again in 15 minutes, or ask an admin for a reset link."],
  ["ConsentDenied", "Access was not approved on the provider's page. Try again to approve it, or sign in another way."],
  ["ProviderSilent", "The sign-in provider did not answer in time. Try again later, or sign in another way."],
  ["OAuthSignin", "Toolyard cannot reach the sign-in provider. Try again later, or have an admin check its address."],
  [
    "OAuthCallback",
    "The provider did not confirm the sign-in. Try again. If it fails again, have an admin check the client ID and secret; Toolyard's log has the provider's answer.",
  ],
  [
    "AccessDenied",
    "That identity does not lead to an account here. Ask an admin to invite the email that your provider has verified, or sign in another way and link it under Account.",
  ],
]);

/** Words for one of next-auth's error codes. The code comes from the URL, so it is never shown. */
export function signInProblem(code: string): string {
  return (
    MESSAGES.get(code) ?? "The sign-in did not finish. Try again; if it fails again, Toolyard's log has the cause."
  );
}
