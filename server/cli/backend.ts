import { existsSync } from "node:fs";
import { hc } from "hono/client";
import type { Api } from "../http/api.ts";
import { type Login, readLogin } from "../links/laptop/laptop-home.ts";
import { messageOf, ToolyardError } from "../model/errors.ts";
import { FOLDER_HEADER, KEY_PREFIX, type Settings } from "../model/settings.ts";
import { claimHome } from "./home-claim.ts";
import { readSettings } from "./read-settings.ts";

export type ApiClient = ReturnType<typeof hc<Api>>;

/** The Toolyard that a command talks to. */
export interface Backend {
  api: ApiClient;
  /** False when no server runs, and this process does the work itself. */
  isRunning: boolean;
}

const environmentKey = (): string | undefined => process.env.TOOLYARD_KEY?.trim() || undefined;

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

export function remoteApi(base: string, token?: string): ApiClient {
  return client(base, token, (request) => send(base, request));
}

export function loginApi({ url, credential }: Login): ApiClient {
  return client(url, credential, async (request) => {
    const response = await send(url, request);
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
  const overNetwork = (base: string, token: string): Backend => ({
    api: remoteApi(base, token),
    isRunning: true,
  });
  if (url && key) return work(overNetwork(url, key));
  const { running, lock } = await claimHome(settings.home);
  if (running) return work(overNetwork(running.url, key ?? running.token));

  const toolyard = await (await import("../main.ts")).openToolyard(settings, lock);
  // The servers that this command started must not outlive it.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.once(signal, () => void toolyard.close({ graceMs: 0 }).finally(() => process.exit(130)));
  try {
    return await work({
      api: client(toolyard.baseUrl(), key ?? toolyard.site.localToken, toolyard.site.fetch),
      isRunning: false,
    });
  } finally {
    await toolyard.close();
  }
}

function client(
  base: string,
  token: string | undefined,
  transport: (request: Request) => Promise<Response>,
): ApiClient {
  return hc<Api>(`${base}/api/v1`, {
    headers: token === undefined ? {} : accessHeaders(token),
    fetch: (url: string | URL | Request, init?: RequestInit) => transport(new Request(url, init)),
  });
}

function send(base: string, request: Request): Promise<Response> {
  // A redirect would carry a secret in the body to wherever it points.
  return fetch(request, { redirect: "error" }).catch((error: unknown) => {
    throw new ToolyardError(
      "server_down",
      `Toolyard at ${base} cannot be reached: ${messageOf((error as Error).cause ?? error)}`,
    );
  });
}
