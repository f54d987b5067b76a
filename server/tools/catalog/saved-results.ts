import { randomBytes } from "node:crypto";

import { ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import type { Caller } from "../../domain/people.ts";
import { headWithin } from "../../domain/text.ts";
import { textOf, textResult } from "../../domain/tools.ts";
import type { Blobs } from "../../store/blobs.ts";
import type { OwnTool } from "./call-origin.ts";
import type { Catalog, CatalogTool } from "./catalog.ts";

export const READ_SAVED_RESULT = "read_saved_result";

/** With its closing line, a page stays under the size at which results are cut. */
const PAGE_MAX_BYTES = 19_000;

/** A definition that was cut needs no saving: these ids name it in the caller's catalog. */
export function toolId({ gatewayName }: CatalogTool): string {
  return `tool.${gatewayName}.txt`;
}

export function instructionsId(server: string): string {
  return `instructions.${server}.txt`;
}

function definitionText({ tools, servers }: Catalog, id: string): string | undefined {
  const tool = tools.find((each) => toolId(each) === id);
  if (!tool) return servers.find(({ name }) => instructionsId(name) === id)?.instructions;
  const { description = "", ...rest } = tool.definition;
  return `${description}\n\n${JSON.stringify(rest)}`;
}

/** Results that were too long to send, or binary. Each is kept for a day and readable only by its caller. */
export class SavedResults {
  readonly #blobs: Blobs;
  readonly #masker: Masker;
  readonly #catalogOf: (caller: Caller) => Catalog;

  constructor(blobs: Blobs, masker: Masker, catalogOf: (caller: Caller) => Catalog) {
    this.#catalogOf = catalogOf;
    this.#blobs = blobs;
    this.#masker = masker;
  }

  async save(caller: Caller, content: string | Buffer): Promise<string> {
    const id = `${randomBytes(12).toString("hex")}.${typeof content === "string" ? "txt" : "bin"}`;
    const masked = this.#masker.of(caller.person.id).maskInPlace(content);
    await this.#blobs.put(`${caller.person.id}-${id}`, masked);
    return id;
  }

  async read(caller: Caller, id: string): Promise<Buffer> {
    const isId = /^[0-9a-f]{24}\.(txt|bin)$/.test(id);
    const content = isId
      ? await this.#blobs.get(`${caller.person.id}-${id}`)
      : definitionText(this.#catalogOf(caller), id);
    if (!content)
      throw new ToolyardError("not_found", "There is no saved result with that id. They are kept for a day.");
    return typeof content === "string" ? Buffer.from(content) : content;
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
}
