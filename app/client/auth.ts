import { answerOf } from "../../server/domain/api-answer.ts";
import { panelFetch } from "./api.ts";

/** Posts to next-auth with its CSRF token. Its own client is not used, because that needs an absolute URL. */
export async function postToAuth(path: string, fields: Record<string, string> = {}): Promise<Response> {
  const { csrfToken } = (await answerOf(panelFetch("/api/auth/csrf"))) as { csrfToken: string };
  return panelFetch(`/api/auth/${path}`, {
    method: "POST",
    body: new URLSearchParams({ ...fields, csrfToken, json: "true" }),
  });
}

/** Where to go once signed in: `?next=`, if it is on this site. */
export function pageAfterSignIn(): string {
  const next = URL.parse(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  return next?.origin === location.origin ? next.href : "/";
}

export async function signOut(): Promise<void> {
  await answerOf(postToAuth("signout"));
  location.assign("/signin");
}
