import { z } from "zod";
import type { McpFile } from "../pi/mcp-file.ts";
import { type ServerEntry, withFieldsOf } from "../../domain/server-entry.ts";
import { mapInterpolated } from "../../domain/values.ts";
import type { Handed } from "./link-keys.ts";
import { fileMemorySchema } from "./reconcile.ts";
import type { Launch } from "./secret-commands.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";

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

export const NEW_LINK: LinkState = {
  mode: "native",
  agreed: [],
  next: undefined,
  layout: undefined,
  outputs: [],
  writes: 0,
};

/** The agreed entries, as this reading of the file is to be compared with them. */
export function agreedFor({ entries, document, problem }: McpFile, state: LinkState): LinkState["agreed"] {
  const { withheld = [], spellings, derived = [] } = state;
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
