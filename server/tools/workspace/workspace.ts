import { realpath, stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import type { OwnTool } from "../catalog/call-origin.ts";
import { invalidFields, messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Settings } from "../../domain/settings.ts";
import type { ToolResult } from "../../domain/tools.ts";
import { expandHome, isSafeRoot } from "../../upstream/folders.ts";
import { abortError, untilAborted } from "../../upstream/pending-request.ts";
import { workspaceDefinitions, type WorkspaceToolName } from "./definitions.ts";
import { edit, read, write } from "./files.ts";
import { bash, type Surround } from "./shell.ts";

const READS_AT_ONCE = 8;
const COMMANDS_AT_ONCE = 16;

/** The real path of a folder that may be a workspace. */
export async function checkFolder(given: string, settings: Settings): Promise<string> {
  const path = expandHome(given);
  if (!isAbsolute(path)) throw invalidFields({ folder: "Enter the full path of a folder on the host." });
  if (!(await stat(path).catch(() => undefined))?.isDirectory())
    throw invalidFields({ folder: `There is no folder ${path} on the host.` });
  if (!isSafeRoot(path, settings))
    throw invalidFields({
      folder: `${path} would expose stored credentials: it holds a home folder, or holds or lies in Toolyard's or Pi's. Choose a project's folder.`,
    });
  return realpath(path);
}

/** The tools of one folder, and the calls that they have under way. */
export class Workspace {
  readonly folder: string;
  readonly tools: OwnTool[];
  readonly #settings: Settings;
  readonly #closed = new AbortController();
  readonly #unfinished = new Set<Promise<unknown>>();

  constructor(folder: string, surround: Surround, settings: Settings) {
    this.folder = folder;
    this.#settings = settings;
    // Changes take turns, so that parallel edits of one file all land.
    const changes = pLimit(1);
    this.tools = [
      this.#tool("read", pLimit(READS_AT_ONCE), (args) => read(folder, args)),
      this.#tool("write", changes, (args) => write(folder, args)),
      this.#tool("edit", changes, (args) => edit(folder, args)),
      this.#tool("bash", pLimit(COMMANDS_AT_ONCE), (args, signal) => bash(surround, args, signal)),
    ];
  }

  /** Cancels what is under way, and resolves once its processes have ended. */
  async close(reason: string): Promise<void> {
    this.#closed.abort(new ToolyardError("cancelled", reason));
    await Promise.all(this.#unfinished);
  }

  /** `work` gets arguments that the call path has checked against the tool's schema. */
  #tool(
    name: WorkspaceToolName,
    inTurn: LimitFunction,
    work: (args: never, signal: AbortSignal) => Promise<ToolResult>,
  ): OwnTool {
    return {
      ...workspaceDefinitions(this.folder)[name],
      exposure: "codemode",
      run: async (args, { context, inProjectScript }) => {
        if (inProjectScript)
          throw new ToolyardError("forbidden", `A project's saved script cannot use the workspace tool ${name}.`);
        const signal = AbortSignal.any([this.#closed.signal, ...(context.signal ? [context.signal] : [])]);
        const call = inTurn(async () => {
          if (!signal.aborted) await this.#checkUnmoved();
          if (signal.aborted) throw abortError(signal);
          return work(args as never, signal);
        });
        const settled: Promise<void> = Promise.allSettled([call]).then(() => void this.#unfinished.delete(settled));
        this.#unfinished.add(settled);
        try {
          return await untilAborted(call, signal);
        } catch (error) {
          if (error instanceof ToolyardError) throw error;
          throw new ToolyardError("server_error", `${name} failed: ${messageOf(error)}`, { cause: error });
        }
      },
    };
  }

  /** Since it was enabled, the folder may have been removed, swapped for a link, or given credentials to hold. */
  async #checkUnmoved(): Promise<void> {
    if ((await checkFolder(this.folder, this.#settings).catch(() => undefined)) === this.folder) return;
    throw new ToolyardError(
      "conflict",
      `The workspace ${this.folder} is gone or no longer safe. Choose one with: toolyard workspace enable FOLDER`,
    );
  }
}
