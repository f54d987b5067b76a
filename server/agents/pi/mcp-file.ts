import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";
import { parseJsonObject, rewriteJson } from "../../files/json-text.ts";
import { readTextFile } from "../../files/text-file.ts";

/** One reading of a JSON file of Pi's. */
export interface JsonFile {
  /** Undefined when the file does not exist. */
  text: string | undefined;
  document: JsonObject;
  /** Why Pi cannot use the file. The document is then empty. */
  problem?: string;
}

/** One reading of an `mcp.json`. Its entries are as written, and not yet checked. */
export interface McpFile extends JsonFile {
  entries: ReadonlyMap<string, unknown>;
}

/** Throws only when the text itself cannot be had. */
export function readJsonFile(path: string, text = readTextFile(path)): JsonFile {
  try {
    return { text, document: text === undefined ? {} : parseJsonObject(text) };
  } catch (error) {
    const cause = error instanceof ToolyardError ? messageOf(error) : "is not valid JSON.";
    return { text, document: {}, problem: `${path} ${cause}` };
  }
}

/** With `text`, it reads what the file held at another time. */
export function readMcpFile(path: string, text?: string): McpFile {
  const file = readJsonFile(path, text);
  const { mcpServers = {} } = file.document;
  if (isJsonObject(mcpServers)) return { ...file, entries: new Map(Object.entries(mcpServers)) };
  return { ...file, entries: new Map(), problem: `${path} must hold an object under "mcpServers".` };
}

/** The file's text with these entries in place of its own. A file with a problem starts afresh. */
export function textWithEntries(file: McpFile, entries: ReadonlyMap<string, unknown>, earlier?: string): string {
  const mcpServers = Object.fromEntries(entries);
  return rewriteJson(file.problem ? undefined : file.text, { ...file.document, mcpServers }, earlier);
}
