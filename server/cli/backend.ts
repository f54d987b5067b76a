import { existsSync } from "node:fs";
import { hc } from "hono/client";
import { type Login, readLogin } from "../agents/sync/laptop/laptop-home.ts";
import type { Api } from "../api/api.ts";
import { answerOf, type JsonResponse } from "../domain/api-answer.ts";
import { messageOf, ToolyardError } from "../domain/errors.ts";
import { FOLDER_HEADER, KEY_PREFIX, type Settings } from "../domain/settings.ts";
import { claimHome } from "../host/home-claim.ts";
import { readSettings } from "../host/read-settings.ts";
import type { Fetch } from "../upstream/network/outbound.ts";

export type ApiClient = ReturnType<typeof hc<Api>>;

/** The Toolyard that a command talks to. */
export interface Backend {
  api: ApiClient;
  /** False when no server runs, and this process does the work itself. */
  isRunning: boolean;
}

function environmentKey(): string | undefined {
  const key = process.env.TOOLYARD_KEY?.trim() || undefined;
  // The error for a header that cannot be sent would quote it.
  if (key && /[^!-~]/.test(key))
    throw new ToolyardError(
      "unauthenticated",
      "TOOLYARD_KEY holds a space, a line break or another character that no key has. Copy the key again.",
    );
  return key;
}

/** This machine's sign-in to a team's server, unless `TOOLYARD_KEY` takes its place. */
export function activeLogin({ home, publicUrl }: Settings = readSettings()): Login | undefined {
  const login = environmentKey() ? undefined : readLogin(home);
  if (login && publicUrl && publicUrl !== login.url)
    throw new ToolyardError(
      "unauthenticated",
      `TOOLYARD_URL is ${publicUrl}, but this machine is signed in to ${login.url}. Unset it, or set TOOLYARD_KEY too.`,
    );
  return login;
}

/** The server and key that the environment names, or else those of `toolyard login`. */
export function remoteAccess(settings: Settings): { url?: string; key?: string } {
  const { publicUrl, home, databaseUrl } = settings;
  const login = activeLogin(settings);
  if (login) return { url: login.url, key: login.credential };
  const key = environmentKey();
  if (publicUrl && !key && !databaseUrl && !existsSync(home)) {
    throw new ToolyardError(
      "unauthenticated",
      `TOOLYARD_URL is set, but TOOLYARD_KEY is not, and ${home} holds no Toolyard of your own. Set TOOLYARD_KEY, or run: toolyard login ${publicUrl}`,
    );
  }
  return { key, url: key && (publicUrl ?? readLogin(home)?.url) };
}

export function accessHeaders(token: string): Record<string, string> {
  // Only the local owner's folder counts, so a key's server is not told it.
  const folder = token.startsWith(KEY_PREFIX) ? undefined : { [FOLDER_HEADER]: encodeURIComponent(process.cwd()) };
  return { authorization: `Bearer ${token}`, ...folder };
}

/** The Toolyard of this home folder is reached directly, on whichever address it listens. */
export async function fetchFor({ isLocal }: { isLocal: boolean }): Promise<Fetch> {
  const [{ Outbound }, { Proxies }] = await Promise.all([
    import("../upstream/network/outbound.ts"),
    import("../upstream/network/proxies.ts"),
  ]);
  return new Outbound(new Proxies(isLocal ? {} : process.env)).client({ guarded: false });
}

export function remoteApi(base: string, token?: string, { isLocal = false } = {}): ApiClient {
  return client(base, token, sender(base, isLocal));
}

export function loginApi({ url, credential }: Login): ApiClient {
  const send = sender(url, false);
  return client(url, credential, async (target, init) => {
    const response = await send(target, init);
    if (response.status !== 401) return response;
    throw new ToolyardError(
      "unauthenticated",
      `This machine's sign-in was revoked. Sign in again with: toolyard login ${url}`,
    );
  });
}

/** Runs a command against the server of `TOOLYARD_URL`, of `toolyard login` or of the home folder, or else in this process. */
export async function withBackend<T>(work: (backend: Backend) => Promise<T>): Promise<T> {
  const settings = readSettings();
  const login = activeLogin(settings);
  if (login) return work({ api: loginApi(login), isRunning: true });
  const { url, key } = remoteAccess(settings);
  return url && key ? work({ api: remoteApi(url, key), isRunning: true }) : withHomeBackend(work, key);
}

/** `withBackend` for a command that makes one request. Resolves to the answer's body. */
export function ask<Response extends JsonResponse>(
  request: (api: ApiClient) => Promise<Response>,
): ReturnType<typeof answerOf<Response>> {
  return withBackend(({ api }) => answerOf(request(api)));
}

/** The Toolyard of the home folder, also on a machine that is signed in to a team. Without a key it acts as the owner. */
export async function withHomeBackend<T>(work: (backend: Backend) => Promise<T>, key?: string): Promise<T> {
  const settings = readSettings();
  const { running, lock } = await claimHome(settings.home);
  if (running) return work({ api: remoteApi(running.url, key ?? running.token, { isLocal: true }), isRunning: true });

  const toolyard = await (await import("../host/main.ts")).openToolyard(settings, lock);
  // The servers that this command started must not outlive it.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.once(signal, () => void toolyard.close({ graceMs: 0 }).finally(() => process.exit(130)));
  try {
    return await work({
      api: client(toolyard.services.addresses.baseUrl, key ?? toolyard.site.localToken, (target, init) =>
        toolyard.site.fetch(new Request(target, init)),
      ),
      isRunning: false,
    });
  } finally {
    await toolyard.close();
  }
}

function client(base: string, token: string | undefined, transport: Fetch): ApiClient {
  return hc<Api>(`${base}/api/v1`, {
    headers: token === undefined ? {} : accessHeaders(token),
    fetch: transport as typeof fetch,
  });
}

function sender(base: string, isLocal: boolean): Fetch {
  // Node's own client loads much sooner, and does the same where no proxy is named.
  const namesProxy = Object.keys(process.env).some((name) => /^https?_proxy$/i.test(name));
  const loaded = namesProxy ? fetchFor({ isLocal }) : fetch;
  return async (url, init) =>
    // A redirect would carry a secret in the body to wherever it points.
    (await loaded)(url, { ...init, redirect: "error" }).catch((error: unknown) => {
      throw new ToolyardError(
        "server_down",
        `Toolyard at ${base} cannot be reached: ${messageOf((error as Error).cause ?? error)}`,
      );
    });
}
