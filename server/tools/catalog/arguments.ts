import { declareTool } from "../../domain/declarations.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { shorten } from "../../domain/text.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";
import type { CatalogTool } from "./catalog.ts";
import { fitToSchema, type Problem } from "./schema-fit.ts";

const FIELD_MAX_CHARS = 200;
const PROBLEM_MAX_CHARS = 1000;

/**
 * Returns the arguments to send: the very object that was given, unless something in it needed repair.
 * It refuses only what is surely wrong, and leaves finer points to the server. Toolyard's own tools have no server to do that.
 */
export function checkArguments(tool: CatalogTool, name: string, given: unknown, resultType?: string): JsonObject {
  const args = given ?? {};
  const fit = isJsonObject(args)
    ? fitToSchema(tool.definition.inputSchema, args, { strict: tool.server === "" })
    : undefined;
  if (fit && !fit.problems) return fit.value as JsonObject;
  const problems = fit?.problems.map(describe) ?? ["pass one object that holds the arguments by name"];
  throw new ToolyardError(
    "invalid_arguments",
    `Invalid arguments for ${name}: ${problems.join("; ")}.\n${declareTool(name, tool.definition, { detail: "bare", resultType })}`,
  );
}

function describe({ path, text }: Problem): string {
  const field = path.length > 0 ? `"${shorten(path.join("."), FIELD_MAX_CHARS)}"` : "the arguments";
  return `${field} ${shorten(text, PROBLEM_MAX_CHARS)}`;
}
