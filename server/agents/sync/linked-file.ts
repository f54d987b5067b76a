import type { Logger } from "pino";
import { z } from "zod";
import type { Keys } from "../../team/accounts/keys.ts";
import type { People } from "../../team/accounts/people.ts";
import type { Person } from "../../domain/people.ts";
import type { Scope, StoredServer } from "../../domain/scope.ts";
import type { Settings } from "../../domain/settings.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { Secrets } from "../../team/scopes/secrets.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { Scopes } from "../../team/scopes/scopes.ts";
import type { ServerEditor } from "../../team/scopes/server-editor.ts";
import type { FileChange, FileView } from "./file-changes.ts";
import type { FilePlan } from "./file-plan.ts";
import type { LinkState } from "./link-state.ts";
import type { Sides } from "./reconcile.ts";

export interface LinksParts {
  settings: Settings;
  store: Store;
  people: People;
  keys: Keys;
  scopes: Scopes;
  secrets: Secrets;
  editor: ServerEditor;
  log: Logger;
  baseUrl(): string;
  isOwnGateway(url: string): boolean;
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
