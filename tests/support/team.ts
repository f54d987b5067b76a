import { apiClient, type RunningToolyard } from "./toolyard.ts";

export const PASSWORD = "correct horse battery";

/** What a browser does for signing in, without the pages: it keeps cookies, and follows redirects on request. */
export function cookieClient(url: string, extraHeaders: Record<string, string> = {}) {
  const cookies = new Map<string, string>();
  const send = async (target: string, init: RequestInit = {}) => {
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(new URL(target, url), {
      ...init,
      redirect: "manual",
      headers: { cookie, ...extraHeaders, ...init.headers },
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name = "", value] = /^([^=]+)=([^;]*)/.exec(line) ?? [];
      if (value) cookies.set(name, value);
      else cookies.delete(name);
    }
    return response;
  };
  const request = async (method: string, path: string, body?: unknown) => {
    const headers = body === undefined ? undefined : { "content-type": "application/json" };
    const response = await send(`/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, body: (await response.json()) as any };
  };
  const succeeding = (method: string) => async (path: string, body?: unknown) => {
    const response = await request(method, path, body);
    if (response.status !== 200)
      throw new Error(`${method} ${path}: ${response.status} ${JSON.stringify(response.body)}`);
    return response.body;
  };
  /** Resolves to where next-auth sends the browser. */
  const postToAuth = async (path: string, fields: Record<string, string> = {}) => {
    const { csrfToken } = (await (await send("/api/auth/csrf")).json()) as any;
    const body = new URLSearchParams({ ...fields, csrfToken, json: "true" });
    return new URL(((await (await send(`/api/auth/${path}`, { method: "POST", body })).json()) as any).url);
  };
  return {
    ...{ cookies, send, request, postToAuth },
    ...{ get: succeeding("GET"), post: succeeding("POST"), put: succeeding("PUT") },
    ...{ patch: succeeding("PATCH"), delete: succeeding("DELETE") },
    /** Resolves to next-auth's error code, or null. */
    signIn: async (email: string, password = PASSWORD) =>
      (await postToAuth("callback/password", { email, password })).searchParams.get("error"),
    me: async () => (await request("GET", "/me")).body.person,
  };
}

export type CookieClient = ReturnType<typeof cookieClient>;

export const tokenOf = (link: string) => new URL(link).hash.slice(1);

export async function ownersBrowser({ url, api }: RunningToolyard) {
  const browser = cookieClient(url);
  await browser.postToAuth("callback/link", { token: tokenOf((await api.post("/sign-in-links")).url) });
  return browser;
}

/** Invites a person, who accepts and is then signed in. */
export async function join({ url, api }: RunningToolyard, email: string, invitation: object = {}) {
  const { person, url: link } = await api.post("/people", { email, ...invitation });
  const browser = cookieClient(url);
  const { signInToken } = await browser.post("/invitations/accept", { token: tokenOf(link), password: PASSWORD });
  await browser.postToAuth("callback/link", { token: signInToken });
  const createKey = async (scope = "me", fields: object = {}): Promise<string> =>
    (await browser.post(`/scopes/${scope}/keys`, fields)).secret;
  return { ...browser, id: person.id as string, email, createKey };
}

export type Teammate = Awaited<ReturnType<typeof join>>;

/** The backend's side of `toolyard login`, approved in that browser. */
export async function signInMachine(url: string, browser: CookieClient, machine = "laptop") {
  const { code, pollToken } = await apiClient(url).post("/machine-logins", { machine });
  await browser.put(`/machine-logins/${code}`, { approve: true });
  const { credential, keyId } = await apiClient(url).post("/machine-logins/poll", { pollToken });
  return { ...apiClient(url, credential), credential: credential as string, keyId: keyId as string };
}
