import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { hasProjectRole, type Person } from "../../domain/people.ts";
import {
  definitionHash,
  type Definitions,
  digestOf,
  type Hashes,
  hashesOf,
  instructionsMismatch,
  type Pin,
  type PinMismatch,
  toolMismatch,
} from "../../domain/pins.ts";
import { identityOf, type Scope, type StoredServer } from "../../domain/scope.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { TeamParts } from "../../team/assemble-team.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { Rename } from "../../team/scopes/scopes.ts";
import type { ServerEditor } from "../../team/scopes/server-editor.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import { Lockfiles } from "./lockfiles.ts";
import { remembered } from "../../domain/objects.ts";

export interface PinsParts extends TeamParts<"store" | "scopes"> {
  editor: ServerEditor;
}

export const PINS = defineKind({
  name: "pin",
  schema: z.object({
    tools: z.array(anyObject<ToolDefinition>()),
    instructions: z.string().optional(),
    by: z.string(),
    at: z.number(),
  }),
  owner: "scope",
  topic: "servers",
});

type Accepted = ValueOf<typeof PINS>;

/** A definition that nobody has accepted. */
export interface DefinitionChange {
  /** Null for the server's instructions. */
  tool: string | null;
  why: PinMismatch;
  /** Sent back to accept exactly this. */
  hash: string;
  before?: ToolDefinition | string;
  after: ToolDefinition | string;
}

export interface Review {
  /** Whether `changes` are withheld. A server from the registry starts so, before anybody has accepted anything. */
  isHeld: boolean;
  pinned?: { by: string; at: number };
  /** Absent where there is no linked folder. */
  lockfile?: { path: string; hasServer: boolean; problem?: string };
  /** For a server that is neither pinned nor locked, all that it offers. */
  changes: DefinitionChange[];
}

const NOTHING_ACCEPTED: Pin = { version: "", accepted: { tools: {} } };

/** The definitions that people have accepted, in the database and in projects' lockfiles. */
export class Pins {
  readonly #parts: PinsParts;
  readonly #accepted: CachedDocuments<typeof PINS>;
  readonly #lockfiles: Lockfiles;
  readonly #hashed = new WeakMap<Accepted, Pin>();

  constructor(parts: PinsParts, accepted: CachedDocuments<typeof PINS>) {
    this.#parts = parts;
    this.#accepted = accepted;
    this.#lockfiles = new Lockfiles(parts.scopes, parts.store.changes);
    parts.scopes.onRename((renames) => this.#followRenames(renames));
  }

  /** A lockfile only adds to a pin, so a `git pull` cannot accept anything for the team. */
  pinOf(scope: Scope, server: StoredServer): Pin | undefined {
    const pin = server.options.pinned ? this.#pinFrom(this.#acceptedOf(scope, server)) : undefined;
    const lockfile = this.#lockfiles.of(scope);
    const locked = lockfile?.servers.get(server.name);
    if (!lockfile || !(locked || lockfile.problem)) return pin;
    return { ...pin, version: `${pin?.version} ${lockfile.path} ${lockfile.stamp}`, locked, problem: lockfile.problem };
  }

  review({ scope, stored, pin }: ReachedServer, offered: Definitions): Review {
    const accepted = this.#acceptedOf(scope, stored);
    const lockfile = this.#lockfiles.of(scope);
    const before = new Map(accepted?.tools.map((tool) => [tool.name, tool]));
    const changes = lockfile?.problem ? [] : unaccepted(pin ?? NOTHING_ACCEPTED, offered);
    return {
      isHeld: stored.options.pinned === true || lockfile?.servers.has(stored.name) === true,
      pinned: accepted && { by: accepted.by, at: accepted.at },
      lockfile: lockfile && {
        path: lockfile.path,
        hasServer: lockfile.servers.has(stored.name),
        problem: lockfile.problem,
      },
      changes: changes.map((change) => ({
        ...change,
        before: change.tool === null ? accepted?.instructions : before.get(change.tool),
      })),
    };
  }

  /** Pins the server, and accepts those of its definitions whose hashes the person was shown. */
  async accept(
    person: Person,
    server: ReachedServer,
    offered: Definitions | undefined,
    { hashes, lock }: { hashes: readonly string[]; lock: boolean },
  ): Promise<void> {
    const { store, editor } = this.#parts;
    const { scope, name, pin } = server;
    this.#assertMayReview(person, scope);
    if (!offered)
      throw new ToolyardError("conflict", `"${name}" has not listed its tools here, so there is nothing to pin.`);
    if (lock && !this.#lockfiles.of(scope))
      throw new ToolyardError(
        "conflict",
        "Only a project with a linked folder has a lockfile. Link one with: toolyard link",
      );
    const shown = new Set(hashes);
    const chosen = select(offered, (hash) => shown.has(hash));
    if (chosen.tools.length + (chosen.instructions ? 1 : 0) < shown.size)
      throw new ToolyardError(
        "conflict",
        `"${name}" changed again after you looked. Nothing was accepted: review it once more.`,
      );
    // What only a lockfile vouched for must not be withheld by the new pin.
    const held = new Set(unaccepted(pin ?? NOTHING_ACCEPTED, offered).map(({ hash }) => hash));
    const passing = select(offered, (hash) => shown.has(hash) || !held.has(hash));
    await store.withLock(`pins ${scope.id}`, async () => {
      const earlier = server.stored.options.pinned
        ? await store.documents(PINS).get(idOf(scope, server.stored))
        : undefined;
      const accepted: Accepted = {
        tools: [...new Map([...(earlier?.tools ?? []), ...passing.tools].map((tool) => [tool.name, tool])).values()],
        instructions: passing.instructions ?? earlier?.instructions,
        by: person.name,
        at: Date.now(),
      };
      await this.#lockfiles.update(scope, name, (locked) =>
        locked ? joined(locked, hashesOf(chosen)) : lock ? hashesOf(accepted) : undefined,
      );
      await this.#accepted.put(idOf(scope, server.stored), accepted, { scopeId: scope.id });
    });
    await editor.update({ person }, scope.id, name, { options: { pinned: true } });
  }

  /** The accepted definitions stay stored, so that undoing this in the history brings the same pin back. */
  async unpin(person: Person, { scope, name }: ReachedServer): Promise<void> {
    this.#assertMayReview(person, scope);
    await this.#parts.store.withLock(`pins ${scope.id}`, () => this.#lockfiles.update(scope, name, () => undefined));
    await this.#parts.editor.update({ person }, scope.id, name, { options: { pinned: null } });
  }

  close(): void {
    this.#lockfiles.close();
  }

  /** A lockfile goes by names. One that was changed along with the server's name is left alone. */
  async #followRenames(renames: Rename[]): Promise<void> {
    for (const { scope, before, after } of renames) {
      const { servers } = this.#lockfiles.of(scope) ?? {};
      const hashes = servers?.get(before.name);
      if (!hashes || servers?.has(after.name)) continue;
      await this.#parts.store.withLock(`pins ${scope.id}`, async () => {
        await this.#lockfiles.update(scope, after.name, (locked) => locked ?? hashes);
        await this.#lockfiles.update(scope, before.name, () => undefined);
      });
    }
  }

  #assertMayReview(person: Person, scope: Scope): void {
    if (!hasProjectRole(this.#parts.scopes.roleOf(person, scope), "editor"))
      throw new ToolyardError("forbidden", "Only the project's editors and managers can pin a server or review it.");
  }

  #acceptedOf(scope: Scope, server: StoredServer): Accepted | undefined {
    return server.options.pinned ? this.#accepted.get(idOf(scope, server)) : undefined;
  }

  #pinFrom(definitions: Accepted | undefined): Pin {
    if (!definitions) return NOTHING_ACCEPTED;
    return remembered(this.#hashed, definitions, () => {
      const accepted = hashesOf(definitions);
      return { version: digestOf(accepted), accepted };
    });
  }
}

export function unaccepted(pin: Pin, { tools, instructions }: Definitions): DefinitionChange[] {
  const changes = tools.flatMap((tool): DefinitionChange[] => {
    const why = toolMismatch(pin, tool);
    return why ? [{ tool: tool.name, why, hash: definitionHash(tool), after: tool }] : [];
  });
  const why = instructionsMismatch(pin, instructions);
  return why && instructions
    ? [{ tool: null, why, hash: digestOf(instructions), after: instructions }, ...changes]
    : changes;
}

function select({ tools, instructions }: Definitions, isWanted: (hash: string) => boolean): Definitions {
  return {
    tools: tools.filter((tool) => isWanted(definitionHash(tool))),
    instructions: instructions && isWanted(digestOf(instructions)) ? instructions : undefined,
  };
}

function joined(earlier: Hashes, later: Hashes): Hashes {
  return { ...earlier, ...later, tools: { ...earlier.tools, ...later.tools } };
}

function idOf(scope: Scope, server: StoredServer): string {
  return `${scope.id} ${identityOf(server)}`;
}
