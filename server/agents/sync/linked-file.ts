import { z } from "zod";
import type { Person } from "../../domain/people.ts";
import type { Scope, StoredServer } from "../../domain/scope.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import type { ServerEditor } from "../../team/scopes/server-editor.ts";
import type { Foundation } from "../../store/foundation.ts";
import type { TeamArea } from "../../team/assemble-team.ts";
import type { FileChange, FileView } from "./file-changes.ts";
import type { FilePlan } from "./file-plan.ts";
import type { LINKS, LinkState } from "./link-state.ts";
import type { Sides } from "./reconcile.ts";

export interface LinksParts extends Foundation, Pick<TeamArea, "addresses" | "people" | "keys" | "scopes" | "secrets"> {
  editor: ServerEditor;
  linkStates: CachedDocuments<typeof LINKS>;
  /** A server's last known tools. */
  toolsOf(person: Person, scope: Scope, server: string): readonly ToolDefinition[];
}

export interface HostSides extends Sides, FilePlan {
  view: FileView;
  differences: FileChange[];
}

/** One write of a linked file. `before` is undefined where the write made the file. */
export const FILE_WRITES = defineKind({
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

/** A `Link`, as a round or an Undo sees it. */
export interface LinkedFile {
  readonly parts: LinksParts;
  readonly scopeId: string;
  readonly path: string;
  readonly state: LinkState;
  last: HostSides | undefined;
  remember(changes: Partial<LinkState>): Promise<void>;
  record(before: string | undefined, after: string, cause: Partial<FileWrite>): Promise<void>;
}
