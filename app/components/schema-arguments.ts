import { schemaToType } from "../../server/domain/declarations.ts";
import { messageOf, type FieldErrors } from "../../server/domain/errors.ts";
import { parseJson } from "../../server/domain/json.ts";
import { isJsonObject, type JsonObject } from "../../server/domain/tools.ts";

export interface Argument {
  name: string;
  description: string;
  /** In TypeScript. */
  type: string;
  isRequired: boolean;
  /** Typed as it is. Anything else is typed as JSON. */
  isText: boolean;
  choices?: string[];
}

const asText = (value: unknown, isText: boolean): string => (isText ? String(value) : JSON.stringify(value));

export function argumentsIn(schema: JsonObject): Argument[] {
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  return Object.entries(isJsonObject(schema.properties) ? schema.properties : {}).map(([name, given]) => {
    const property = isJsonObject(given) ? given : {};
    const type = schemaToType(property, { noteChars: 0 });
    const values: unknown[] | undefined = Array.isArray(property.enum)
      ? property.enum
      : type === "boolean"
        ? [true, false]
        : undefined;
    const isText = values?.every((value) => typeof value === "string") ?? /^string( \| null)?$/.test(type);
    return {
      name,
      type,
      isText,
      description: typeof property.description === "string" ? property.description : "",
      isRequired: required.includes(name),
      choices: values?.map((value) => asText(value, isText)).filter(Boolean),
    };
  });
}

/** The fields' texts for a value, or nothing when the fields cannot hold all of it. */
export function textsFor(known: Argument[], args: JsonObject): Map<string, string> | undefined {
  const texts = new Map<string, string>();
  for (const [name, value] of Object.entries(args)) {
    const argument = known.find((candidate) => candidate.name === name);
    if (!argument || (argument.isText && (typeof value !== "string" || value === ""))) return undefined;
    const text = asText(value, argument.isText);
    if (argument.choices?.includes(text) === false) return undefined;
    texts.set(name, text);
  }
  return texts;
}

export function readArguments(
  known: Argument[],
  texts: Map<string, string>,
): { args: JsonObject; problems: FieldErrors } {
  const [args, problems]: [[string, unknown][], [string, string][]] = [[], []];
  for (const { name, isText, type } of known) {
    const text = texts.get(name);
    try {
      if (text) args.push([name, isText ? text : parseJson(text)]);
    } catch {
      problems.push([name, type === "number" ? "Enter a number." : `Enter JSON of this type: ${type}`]);
    }
  }
  return { args: Object.fromEntries(args), problems: Object.fromEntries(problems) };
}

/** Its problem is under the empty name. */
export function readJsonArguments(text: string): { args?: JsonObject; problems: FieldErrors } {
  try {
    const args = text.trim() ? parseJson(text) : {};
    return isJsonObject(args)
      ? { args, problems: {} }
      : { problems: { "": 'Give an object, such as { "path": "src" }.' } };
  } catch (error) {
    return { problems: { "": `That is not JSON: ${messageOf(error)}` } };
  }
}
