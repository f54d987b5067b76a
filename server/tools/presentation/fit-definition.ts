import { UNCHECKED } from "../../domain/rest-api.ts";
import type { CatalogServer, CatalogTool } from "../catalog/catalog.ts";
import { instructionsId, READ_SAVED_RESULT, toolId } from "../catalog/saved-results.ts";
import { parseJson } from "../../domain/json.ts";
import { headWithin, shorten } from "../../domain/text.ts";
import type { JsonObject, ToolDefinition } from "../../domain/tools.ts";
import { isUsableOutputSchema, withObjectProperties } from "./client-schemas.ts";
import { TEXT_MAX_BYTES } from "./fit-result.ts";
import { jsonBytes } from "./fit-structured.ts";
import { remembered } from "../../domain/objects.ts";

/** Room for the note is left. */
const KEPT_BYTES = TEXT_MAX_BYTES - 1024;
/** Wider than the limit for text, since real servers have schemas past that which work well. */
const SCHEMA_MAX_BYTES = 64 * 1024;
const NOTE_MAX_CHARS = 300;

const fitted = new WeakMap<ToolDefinition, ToolDefinition>();

/** A tool under the given name, fit for a model and for clients of every revision. */
export function declaration(tool: CatalogTool, name = tool.gatewayName): ToolDefinition {
  // The gateway waits for a task itself.
  const { execution, outputSchema, ...rest } = fitDefinition(tool);
  const cut = isCut(tool) && { description: `${rest.description ?? ""}\n${cutNote(toolId(tool))}` };
  const isBinding = outputSchema && !outputSchema[UNCHECKED] && isUsableOutputSchema(outputSchema);
  return {
    ...rest,
    name,
    inputSchema: withObjectProperties(rest.inputSchema),
    ...cut,
    ...(isBinding && { outputSchema: withObjectProperties(outputSchema) }),
  };
}

export function isCut(tool: CatalogTool): boolean {
  return fitDefinition(tool) !== tool.definition;
}

export function fitInstructions({ name, instructions }: CatalogServer): string | undefined {
  if (!instructions || Buffer.byteLength(instructions) <= TEXT_MAX_BYTES) return instructions;
  return `${headWithin(instructions, KEPT_BYTES)}\n${cutNote(instructionsId(name))}`;
}

function cutNote(id: string): string {
  return `[This was too long, and is cut. The whole is at ${READ_SAVED_RESULT} {"id":"${id}"}, or GET /api/v1/results/${id} with this gateway's key.]`;
}

/** The definition itself, unless a part of it is too long. */
function fitDefinition({ definition }: CatalogTool): ToolDefinition {
  return remembered(fitted, definition, () => {
    const { description, title, annotations, inputSchema, outputSchema } = definition;
    const isLong = (text = ""): boolean => Buffer.byteLength(text) > TEXT_MAX_BYTES;
    const changes: Partial<ToolDefinition> = {
      ...(isLong(description) && { description: headWithin(description as string, KEPT_BYTES) }),
      ...(isLong(title) && { title: shorten(title as string, NOTE_MAX_CHARS) }),
      ...(jsonBytes(annotations) > TEXT_MAX_BYTES && { annotations: undefined }),
      ...(jsonBytes(inputSchema) > SCHEMA_MAX_BYTES && {
        // Calls are still checked against the whole schema.
        inputSchema: withShortNotes(inputSchema) ?? { type: "object", additionalProperties: true },
      }),
      ...(jsonBytes(outputSchema) > SCHEMA_MAX_BYTES && { outputSchema: withShortNotes(outputSchema) }),
    };
    return Object.keys(changes).length > 0 ? { ...definition, ...changes } : definition;
  });
}

/** Undefined when it is too long even then. */
function withShortNotes(schema: JsonObject | undefined): JsonObject | undefined {
  const json = JSON.stringify(schema, (key, value: unknown) =>
    typeof value === "string" && (key === "description" || key === "title") ? shorten(value, NOTE_MAX_CHARS) : value,
  );
  return Buffer.byteLength(json) > SCHEMA_MAX_BYTES ? undefined : parseJson<JsonObject>(json);
}
