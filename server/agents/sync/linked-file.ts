import { hostname } from "node:os";
import { z } from "zod";
import type { McpFile } from "../pi/mcp-file.ts";
import { type Replacement, replaceTextFile } from "../../files/text-file.ts";
import type { Person } from "../../domain/people.ts";
import type { Scope, StoredServer } from "../../domain/scope.ts";
import { type ServerEntry, withFieldsOf } from "../../domain/server-entry.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import { mapInterpolated } from "../../domain/values.ts";
import { CachedDocuments } from "../../store/documents.ts";
import type { KindParts } from "../../store/kind-values.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import type { ServerEditor } from "../../team/scopes/server-editor.ts";
import type { Foundation } from "../../store/foundation.ts";
import type { TeamArea } from "../../team/assemble-team.ts";
import type { Handed } from "./link-keys.ts";
import { fileMemorySchema } from "./reconcile.ts";
import type { Launch } from "./secret-commands.ts";

const WRITES_KEPT = 20;

export interface LinksParts extends Foundation, Pick<TeamArea, "addresses" | "people" | "keys" | "scopes" | "secrets"> {
  editor: ServerEditor;
  linkStates: CachedDocuments<typeof LINKS>;
  /** A server's last known tools. */
  toolsOf(person: Person, scope: Scope, server: string): readonly ToolDefinition[];
}

/** What Toolyard remembers of one file on the host, stored under the scope and the file's path. */
export const LINKS = defineKind({
  name: "link",
  schema: z.object({
    ...fileMemorySchema.shape,
    mode: z.enum(["native", "gateway"]),
    /** The entries that point at Toolyard. */
    outputs: z.array(anyObject<Handed>()),
    launch: anyObject<Launch>().optional(),
    /** A fingerprint of what people have set. While it holds, nobody has done anything that calls for a write. */
    untouched: z.string().optional(),
    /** How many writes there have been. */
    writes: z.number(),
    /** The owner has unlinked their own file. */
    unlinked: z.boolean().optional(),
    /** Entries whose absence from the file, when it can next be read, is no removal. */
    withheld: z.array(z.string()).optional(),
    /** Only in a state of release 0.1.0, whose `agreed` was spelled as in the scope. */
    spellings: z
      .array(z.object({ server: z.string(), field: z.string(), source: z.string(), written: z.string() }))
      .optional(),
    derived: z.array(z.string()).optional(),
  }),
  owner: "scope",
  topic: "links",
  table: "link",
});

export type LinkState = ValueOf<typeof LINKS>;

const NEW_LINK: LinkState = { mode: "native", agreed: [], outputs: [], writes: 0 };

/** One write of a linked file. `before` is undefined where the write made the file. */
const FILE_WRITES = defineKind({
  name: "file-write",
  schema: z.object({
    number: z.number(),
    at: z.string(),
    before: z.string().optional(),
    after: z.string(),
    /** Whether the old text would work again, and Toolyard would not write over it at once. */
    reversible: z.boolean().optional(),
    /** The edits that the write came from. Where it is not `reversible`, undoing those undoes it. */
    edits: z
      .array(
        z.object({
          name: z.string(),
          before: anyObject<StoredServer>().optional(),
          after: anyObject<StoredServer>().optional(),
        }),
      )
      .optional(),
  }),
  owner: "scope",
});

export type FileWrite = ValueOf<typeof FILE_WRITES>;

/** A file on the host, with what is stored about it: its state and its last writes. */
export class LinkedFile {
  readonly parts: LinksParts;
  readonly scopeId: string;
  readonly path: string;
  readonly inProject: boolean;
  /** The path is part of it, so another agent folder's file is never compared with this one's agreed version. */
  readonly #id: string;

  constructor(parts: LinksParts, scopeId: string, path: string) {
    this.parts = parts;
    this.scopeId = scopeId;
    this.path = path;
    this.inProject = scopeId !== parts.people.owner.id;
    // Replicas on several hosts have different files under the same path.
    this.#id = `${scopeId} ${parts.store.isShared ? hostname() : ""}:${path}`;
  }

  get scope(): Scope {
    return this.parts.scopes.require(this.scopeId);
  }

  /** Throws when the stored state cannot be read. */
  get isNew(): boolean {
    return !this.parts.linkStates.get(this.#id);
  }

  get state(): LinkState {
    // Each round reads it again, and reports why it cannot.
    if (this.parts.linkStates.isUnreadable(this.#id)) return NEW_LINK;
    // A team server's own agent folder is linked only when the owner asks for it.
    const waitsToBeAsked = this.parts.store.isShared && !this.inProject;
    return this.parts.linkStates.get(this.#id) ?? (waitsToBeAsked ? { ...NEW_LINK, unlinked: true } : NEW_LINK);
  }

  /** The pages hear of every change that this stores. */
  async remember(changes: Partial<LinkState>): Promise<void> {
    const state = { ...this.state, ...changes };
    if (JSON.stringify(state) !== JSON.stringify(this.state)) await this.parts.linkStates.put(this.#id, state);
  }

  /** A write is recorded before it happens, and counts once `state.writes` has reached it. */
  async write(replacement: Replacement, cause: Partial<FileWrite>): Promise<boolean> {
    const [number, { expected: before, text: after }] = [this.state.writes + 1, replacement];
    const write = { ...cause, number, at: new Date().toISOString(), before, after };
    const slot = `${number % WRITES_KEPT} ${this.#id}`;
    await this.parts.store.documents(FILE_WRITES).put(slot, write, { scopeId: this.scopeId });
    const isWritten = await replaceTextFile(this.path, replacement);
    if (isWritten) await this.remember({ writes: number });
    return isWritten;
  }

  /** Newest first. */
  async history(): Promise<FileWrite[]> {
    const slots = Array.from({ length: WRITES_KEPT }, (_, index) => `${index} ${this.#id}`);
    const writes = await this.parts.store.documents(FILE_WRITES).getMany(slots);
    return [...writes.values()].filter(({ number }) => number <= this.state.writes).sort((a, b) => b.number - a.number);
  }
}

/** For a restored backup: the file may be another machine's, so what it lacks was not removed from it. */
export async function forgetRemovals(copy: KindParts): Promise<void> {
  const links = await CachedDocuments.load(copy, LINKS);
  for (const [id, state] of links.entries())
    await links.put(id, { ...state, withheld: state.agreed.map(([name]) => name) });
}

/** The agreed entries, as this reading of the file is to be compared with them. */
export function agreedFor(
  { entries, document, problem }: McpFile,
  { state, inProject }: LinkedFile,
): LinkState["agreed"] {
  const { spellings, derived = [] } = state;
  // What a project's file lacks is only ever a proposal.
  const withheld = inProject ? [] : (state.withheld ?? []);
  const inFile = (name: string): ServerEntry | undefined => entries.get(name) ?? undefined;
  const isLost = problem !== undefined || !Object.hasOwn(document, "mcpServers");
  const agreed = state.agreed.filter(([name]) => isLost || entries.has(name) || !withheld.includes(name));
  if (!spellings) return agreed;
  const natives = agreed.map(([name, entry]): [string, ServerEntry] => {
    const rules = (derived.includes(name) && inFile(name)) || entry;
    const written = (value: string, field: string): string =>
      spellings.findLast((it) => it.server === name && it.field === field && it.source === value)?.written ?? value;
    return [name, withFieldsOf(rules, ["exposure", "toolExposure"], mapInterpolated(entry, written))];
  });
  const outputs = state.outputs.map(
    ({ name, url }) => [name, (inFile(name)?.url === url && inFile(name)) || { url }] as const,
  );
  return [...new Map([...outputs, ...natives])];
}
