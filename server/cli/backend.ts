import { existsSync } from "node:fs";
import { hc } from "hono/client";
import type { Api } from "../http/api.ts";
import { messageOf, ToolyardError } from "../model/errors.ts";
import { FOLDER_HEADER, type Settings } from "../model/settings.ts";
import { claimHome } from "./home-claim.ts";
import { readSettings } from "./read-settings.ts";

export type ApiClient = ReturnType<typeof hc<Api>>;

/** The Toolyard that a command talks to. */
export interface Backend {
  api: ApiClient;
  /** False when no server runs, and this process does the work itself. */
  isRunning: boolean;
}

/** The server and key that the environment names, if it names a key. */
export function remoteAccess({ publicUrl, home, databaseUrl }: Settings): { url?: string; key?: string } {
  const key = process.env.TOOLYARD_KEY?.trim() || undefined;
  if (publicUrl && !key && !databaseUrl && !existsSync(home)) {
    throw new ToolyardError(
      "unauthenticated",
      `TOOLYARD_URL is set, but TOOLYARD_KEY is not, and ${home} holds no Toolyard of your own. Set TOOLYARD_KEY.`,
    );
  }
  return { key, url: key && publicUrl };
}

export function accessHeaders(token: string): Record<string, string> {
  return { authorization: `Bearer ${token}`, [FOLDER_HEADER]: encodeURIComponent(process.cwd()) };
}

/** Runs a command against the server of `TOOLYARD_URL`, or that of the home folder, or else inside this process. */
export async function withBackend<T>(work: (backend: Backend) => Promise<T>): Promise<T> {
  const settings = readSettings();
  const { url, key } = remoteAccess(settings);
  const overNetwork = (base: string, token: string): Backend => ({
    api: client(base, token, (request) => send(base, request)),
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

function client(base: string, token: string, transport: (request: Request) => Promise<Response>): ApiClient {
  return hc<Api>(`${base}/api/v1`, {
    headers: accessHeaders(token),
    fetch: (url: string | URL | Request, init?: RequestInit) => transport(new Request(url, init)),
  });
}

function send(base: string, request: Request): Promise<Response> {
  return fetch(request).catch((error: unknown) => {
    throw new ToolyardError(
      "server_down",
      `Toolyard at ${base} cannot be reached: ${messageOf((error as Error).cause ?? error)}`,
    );
  });
}
