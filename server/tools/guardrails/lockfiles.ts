import { dirname, join } from "node:path";
import { z } from "zod";
import { readTextFile, realTarget, replaceTextFile, stampOf } from "../../files/text-file.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Hashes } from "../../domain/pins.ts";
import type { Scope } from "../../domain/scope.ts";
import type { Scopes } from "../../team/scopes/scopes.ts";
import type { Changes } from "../../store/changes.ts";
import { contains } from "../../upstream/folders.ts";

const LOOK_EVERY_MS = 1000;

const digest = z.string().regex(/^sha256-[A-Za-z0-9+/]{43}=$/);
const lockfileShape = z.object({
  version: z.literal(1),
  servers: z.record(
    z.string(),
    z.strictObject({ instructions: digest.optional(), tools: z.record(z.string(), digest) }),
  ),
});

export interface Lockfile {
  path: string;
  /** Changes when the file does. */
  stamp: string;
  text?: string;
  servers: ReadonlyMap<string, Hashes>;
  /** Why it cannot be used, as a sentence. */
  problem?: string;
}

/** Each linked project's `.pi/mcp.lock.json`. They are looked at on a timer, so that no call has to. */
export class Lockfiles {
  readonly #changes: Changes;
  readonly #byScope = new Map<string, Lockfile>();
  readonly #timer: NodeJS.Timeout;

  constructor(scopes: Scopes, changes: Changes) {
    this.#changes = changes;
    this.#timer = setInterval(() => {
      for (const [scopeId, { path, stamp }] of this.#byScope)
        if (pathOf(scopes.get(scopeId)) !== path || stampOf(path) !== stamp) this.#forget(scopeId);
    }, LOOK_EVERY_MS).unref();
  }

  /** Undefined for a scope with no linked folder. A missing file locks nothing. */
  of(scope: Scope): Lockfile | undefined {
    const path = pathOf(scope);
    if (!path) return undefined;
    if (this.#byScope.get(scope.id)?.path !== path) this.#byScope.set(scope.id, read(path));
    return this.#byScope.get(scope.id);
  }

  /** `change` gets the server's hashes as the file has them now. Returning nothing takes the server out. */
  async update(
    scope: Scope,
    server: string,
    change: (locked: Hashes | undefined) => Hashes | undefined,
  ): Promise<void> {
    const path = pathOf(scope);
    if (!path) return;
    const { text: expected, servers, problem } = read(path);
    if (problem) throw new ToolyardError("conflict", problem);
    const hashes = change(servers.get(server));
    if (!hashes && !servers.has(server)) return;
    const next = new Map(servers);
    if (hashes) next.set(server, { instructions: hashes.instructions, tools: sorted(Object.entries(hashes.tools)) });
    else next.delete(server);
    const text = `${JSON.stringify({ version: 1, servers: sorted([...next]) }, null, 2)}\n`;
    if (text !== expected && !(await replaceTextFile(path, { expected, text })))
      throw new ToolyardError("conflict", `${path} changed just now. Nothing was saved: try again.`);
    this.#forget(scope.id);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #forget(scopeId: string): void {
    this.#byScope.delete(scopeId);
    this.#changes.announce({ topic: "servers", scopeId });
  }
}

function pathOf(scope: Scope | undefined): string | undefined {
  return scope?.kind === "project" && scope.settings.folder
    ? join(scope.settings.folder, ".pi", "mcp.lock.json")
    : undefined;
}

function read(path: string): Lockfile {
  const stamp = stampOf(path);
  const broken = (cause: string): Lockfile => ({
    ...{ path, stamp, servers: new Map() },
    problem: `${cause} Until it is mended or deleted, the tools of the project's servers are withheld.`,
  });
  try {
    // A cloned repository could otherwise aim our writes at any path of the owner's.
    if (!contains(realTarget(dirname(dirname(path))), realTarget(path)))
      return broken(`${path} leads out of the project's folder.`);
    const text = readTextFile(path);
    if (text === undefined) return { path, stamp, servers: new Map() };
    const parsed = lockfileShape.safeParse(JSON.parse(text.trimStart()));
    if (parsed.success) return { path, stamp, text, servers: new Map(Object.entries(parsed.data.servers)) };
    return broken(`${path} is not a version 1 lockfile: see "${parsed.error.issues[0]?.path.join(".")}".`);
  } catch (error) {
    // The parser's own message would quote the file.
    return broken(error instanceof SyntaxError ? `${path} is not valid JSON.` : messageOf(error));
  }
}

/** By name, so that a change makes a small diff. */
function sorted<T>(entries: [string, T][]): Record<string, T> {
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}
