import { z } from "zod";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { TIMER_MAX_MS } from "../../upstream/pending-request.ts";

const SOURCE_MAX_CHARS = 1024 * 1024;
const STORE_NAME_MAX_CHARS = 100;
const OPTIONS_PREFIX = "// @options:";
const OPTIONS_START = /^\s*\/\/\s*@options\s*:/;
const OPTIONS_EXAMPLE = `${OPTIONS_PREFIX} {"max_output_tokens": 2000, "timeout_ms": 60000, "store": "name"}`;

const optionsSchema = z.strictObject({
  max_output_tokens: z.int().min(0).optional(),
  timeout_ms: z.int().min(1).max(TIMER_MAX_MS).optional(),
  store: z.string().min(1).max(STORE_NAME_MAX_CHARS).optional(),
});

export type ScriptOptions = z.infer<typeof optionsSchema>;

export interface ScriptSource {
  /** Without a Markdown fence, but with every line where it was. */
  code: string;
  options: ScriptOptions;
}

export function parseScriptSource(input: string): ScriptSource {
  if (input.length > SOURCE_MAX_CHARS) {
    throw new ToolyardError("limit_exceeded", `The script is longer than ${SOURCE_MAX_CHARS} characters.`);
  }
  const lines = input.split(/\r\n?|\n/);
  const isOptions = (line: string): boolean => OPTIONS_START.test(line);
  const isCode = (line: string): boolean => line.trim() !== "" && !isOptions(line);
  const [first, last] = [lines.findIndex(isCode), lines.findLastIndex(isCode)];
  const fence = /^(`{3,}|~{3,})[\w ]*$/.exec(lines[first]?.trim() ?? "")?.[1];
  if (fence) {
    lines[first] = "";
    if (lines[last]!.trimEnd().endsWith(fence)) lines[last] = lines[last]!.trimEnd().slice(0, -fence.length);
  }
  if (!lines.some(isCode)) throw invalid("The script is empty. Send JavaScript, such as: return await api()");
  const optionsAt = lines.findLastIndex(isOptions);
  if (optionsAt > lines.findIndex((line) => line.trim() !== "")) {
    throw invalid(`The ${OPTIONS_PREFIX} line has to come first, but there is one on line ${optionsAt + 1}.`);
  }
  return { code: lines.join("\n"), options: optionsAt < 0 ? {} : parseOptions(lines[optionsAt]!) };
}

function parseOptions(line: string): ScriptOptions {
  try {
    return optionsSchema.parse(JSON.parse(line.replace(OPTIONS_START, "")));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw invalid(`The options line is not valid.\n${cause}\nWrite it like this: ${OPTIONS_EXAMPLE}`);
  }
}

function invalid(message: string): ToolyardError {
  return new ToolyardError("invalid_input", message);
}
