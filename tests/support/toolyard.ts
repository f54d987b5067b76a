import { join } from "node:path";
import { runNode, type RunOptions, startNode } from "./processes.ts";
import { readJson, ROOT, type Scratch } from "./scratch.ts";

/** `npm test` and `npm run bench` use the build. Otherwise the source runs, or another checkout's `TEST_BIN`. */
export const TOOLYARD_BIN =
  process.env.TEST_BIN ?? join(ROOT, process.env.TEST_BUILD ? "server/cli/bin.js" : "server/cli/toolyard.ts");

export function runToolyard(scratch: Scratch, args: string[], options?: RunOptions) {
  return runNode(scratch, [TOOLYARD_BIN, ...args], options);
}

/** Calls the panel's API. A body that is not JSON is given as text. */
export function apiClient(url: string, token?: string) {
  const request = async (method: string, path: string, body?: unknown) => {
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    return { status: response.status, body: (isJson ? await response.json() : await response.text()) as any };
  };
  const succeeding = (method: string) => async (path: string, body?: unknown) => {
    const response = await request(method, path, body);
    if (response.status !== 200)
      throw new Error(`${method} ${path}: ${response.status} ${JSON.stringify(response.body)}`);
    return response.body;
  };
  return {
    request,
    get: succeeding("GET"),
    post: succeeding("POST"),
    put: succeeding("PUT"),
    patch: succeeding("PATCH"),
    delete: succeeding("DELETE"),
  };
}

/** Starts a real `toolyard serve` on a free loopback port. `api` acts as the local owner. */
export async function startToolyard(
  scratch: Scratch,
  { port = 0, args = [], ...options }: RunOptions & { port?: number; args?: string[] } = {},
) {
  const running = startNode(scratch, [TOOLYARD_BIN, "serve", "--port", String(port), ...args], {
    cwd: scratch.root,
    ...options,
  });
  const [signInUrl] = await running.printed(/http\S+\/signin#\S+(?=\n)/);
  const { url, token } = readJson(join(options.env?.TOOLYARD_HOME ?? scratch.toolyardHome, "server.json")) as {
    url: string;
    token: string;
  };
  const api = apiClient(url, token);
  return {
    ...running,
    scratch,
    url,
    port: Number(new URL(url).port),
    signInUrl,
    token,
    api,
    cli: (words: string[], run?: RunOptions) =>
      runToolyard(scratch, words, { ...run, env: { ...options.env, ...run?.env } }),
    addServer: (name: string, entry: object, serverOptions?: object, scope = "me") =>
      api.post(`/scopes/${scope}/servers`, { name, entry, options: serverOptions }),
    createKey: async (fields: object = {}, scope = "me"): Promise<string> =>
      (await api.post(`/scopes/${scope}/keys`, fields)).secret,
    stop: (signal: NodeJS.Signals = "SIGTERM") => (running.child.kill(signal), running.ended),
  };
}

export type RunningToolyard = Awaited<ReturnType<typeof startToolyard>>;
