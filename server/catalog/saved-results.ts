import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { systemCode, ToolyardError } from "../model/errors.ts";
import type { Caller } from "../model/people.ts";
import { headWithin } from "../model/text.ts";
import { textOf, textResult } from "../model/tools.ts";
import type { OwnTool } from "./call-origin.ts";

export const READ_SAVED_RESULT = "read_saved_result";
const KEPT_MS = 24 * 3_600_000;
const TOTAL_MAX_BYTES = 1024 * 1024 * 1024;
/** With its closing line, a page stays under the size at which results are cut. */
const PAGE_MAX_BYTES = 19_000;

/** Results that were too long to send, or binary. Each is a file, kept for a day and readable only by its caller. */
export class SavedResults {
  readonly #folder: string;
  #bytesSincePrune = 0;

  constructor(home: string) {
    this.#folder = join(home, "results");
  }

  async save(caller: Caller, content: string | Buffer): Promise<string> {
    const id = `${randomBytes(12).toString("hex")}.${typeof content === "string" ? "txt" : "bin"}`;
    await mkdir(this.#folder, { recursive: true });
    await writeFile(this.#path(caller, id), content, { mode: 0o600 });
    if ((this.#bytesSincePrune += content.length) > TOTAL_MAX_BYTES / 10) await this.prune();
    return id;
  }

  async read(caller: Caller, id: string): Promise<Buffer> {
    const missing = new ToolyardError("not_found", "There is no saved result with that id. They are kept for a day.");
    if (!/^[0-9a-f]{24}\.(txt|bin)$/.test(id)) throw missing;
    return readFile(this.#path(caller, id)).catch((error: unknown) =>
      Promise.reject(systemCode(error) === "ENOENT" ? missing : error),
    );
  }

  async prune(): Promise<void> {
    this.#bytesSincePrune = 0;
    await mkdir(this.#folder, { recursive: true });
    const paths = (await readdir(this.#folder)).map((name) => join(this.#folder, name));
    const files = await Promise.all(
      paths.map(async (path) => ({ path, ...(await stat(path).catch(() => ({ size: 0, mtimeMs: 0 }))) })),
    );
    let total = 0;
    for (const { path, size, mtimeMs } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
      if ((total += size) > TOTAL_MAX_BYTES || Date.now() - mtimeMs > KEPT_MS) await rm(path, { force: true });
    }
  }

  /** It costs no context until a result was cut, and that result names it. */
  readonly tool: OwnTool = {
    exposure: "deferred",
    unlisted: true,
    definition: {
      name: READ_SAVED_RESULT,
      description: "Read a result that was too long to send, a page at a time. Binary content is given as base64.",
      inputSchema: {
        type: "object",
        properties: { id: { type: "string" }, offset: { type: "integer", minimum: 0 } },
        required: ["id"],
      },
      annotations: { readOnlyHint: true },
    },
    run: async (args, { caller, script }) => {
      const { id, offset = 0 } = args as { id: string; offset?: number };
      const text = (await this.read(caller, id)).toString(id.endsWith(".bin") ? "base64" : "utf8");
      if (script) return textResult(text.slice(offset));
      const page = headWithin(text.slice(offset), PAGE_MAX_BYTES);
      const next = offset + page.length;
      return textResult(
        next < text.length ? `${page}\n[${text.length - next} more characters. Call again with offset ${next}.]` : page,
      );
    },
    inScripts: { type: "string", value: textOf },
  };

  #path({ person }: Caller, id: string): string {
    return join(this.#folder, `${person.id}-${id}`);
  }
}
