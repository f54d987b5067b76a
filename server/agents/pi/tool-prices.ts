import { hasPlainParameters } from "../../domain/parameter-names.ts";
import { isJsonObject, type ToolDefinition } from "../../domain/tools.ts";
import type { Price } from "../../tools/cost/request-model.ts";
import type { TokenCounter } from "../../tools/cost/token-counter.ts";

/** Measured in Pi 1.11: the fixed part of the note that it adds to each declared tool while its codemode is on. */
const SCRIPT_NOTE_TOKENS = 22;
/** In a list, a tool's first and last characters merge with its neighbours'. */
const LIST_SAVING_TOKENS = 1;

export async function piPrices(counter: TokenCounter, tools: readonly ToolDefinition[]): Promise<Price[]> {
  const counts = await counter.count(tools.flatMap((tool) => [declarationJson(tool), scriptNoteWords(tool)]));
  return tools.map(({ inputSchema }, index) => ({
    declared: (counts[2 * index] ?? 0) - LIST_SAVING_TOKENS,
    scriptNote: (counts[2 * index + 1] ?? 0) + SCRIPT_NOTE_TOKENS,
    declarable: hasPlainParameters(inputSchema),
  }));
}

/** The OpenAI form. Annotations and output schemas are not sent. */
function declarationJson({ name, title, description, annotations, inputSchema }: ToolDefinition): string {
  return JSON.stringify({
    type: "function",
    function: {
      name,
      // Where there is neither, Pi writes a few words around the names of the tool and its server.
      description: description?.trim() || (title ?? annotations?.title) || `A tool called ${name}`,
      parameters: { ...inputSchema, properties: inputSchema.properties ?? {} },
    },
  });
}

/** The part of the note that varies: the tool's name and the fields of its result. */
function scriptNoteWords({ name, outputSchema }: ToolDefinition): string {
  const { properties, required } = outputSchema ?? {};
  if (!isJsonObject(properties)) return `.${name}`;
  const certain = new Set(Array.isArray(required) ? required : []);
  const fields = Object.keys(properties).map((field) => (certain.has(field) ? field : `${field}?`));
  return `.${name}: { ${fields.join(", ")} }`;
}
