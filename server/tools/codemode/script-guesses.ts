import type { CatalogTool } from "../catalog/catalog.ts";
import { describeShape, hasUsefulOutputSchema, learnShape, type Shape } from "../../domain/result-shape.ts";
import { shorten } from "../../domain/text.ts";
import { looseName } from "../../domain/tool-names.ts";
import { textOf, type ToolResult } from "../../domain/tools.ts";
import type { ApiAnswers } from "./api-answer.ts";
import { compactJson } from "./plain-results.ts";
import type { ScriptOutput } from "./script-output.ts";
import type { ScriptEnvironment, ScriptFailure } from "./script.ts";
import { briefForScript } from "./tool-declarations.ts";

const MAX_TOOLS = 8;
const MAX_MISSED_NAMES = 3;
/** Past either bound, a tool's latest result takes the place of the one before. */
const RESULTS_PER_TOOL = 20;
const KEPT_MAX_CHARS = 1_000_000;
const LINE_MAX_CHARS = 1_500;
const PRINTED_MAX_CHARS = 40_000;

/** Lets a model guess at names and results: after a script, it is told what it had no way to know. No tool is called for that. */
export class ScriptGuesses {
  readonly #environment: ScriptEnvironment;
  readonly #answers: ApiAnswers;
  readonly #output: ScriptOutput;
  /** By the name that the script used. */
  readonly #results = new Map<string, ToolResult[]>();
  readonly #missed = new Set<string>();
  #keptChars = 0;

  constructor(environment: ScriptEnvironment, answers: ApiAnswers, output: ScriptOutput) {
    this.#environment = environment;
    this.#answers = answers;
    this.#output = output;
  }

  got(name: string, result: ToolResult): void {
    const [block] = result.content;
    this.#keptChars += block?.type === "text" ? (block.text?.length ?? 0) : KEPT_MAX_CHARS;
    const results = this.#results.get(name);
    if (!results) return void (this.#results.size < MAX_TOOLS && this.#results.set(name, [result]));
    if (results.length >= RESULTS_PER_TOOL || this.#keptChars > KEPT_MAX_CHARS) results.pop();
    results.push(result);
  }

  missed(name: string): void {
    if (this.#missed.size < MAX_MISSED_NAMES) this.#missed.add(name);
  }

  /** A guess can also succeed and be wrong, as when it reads one page of many. A script that is written as for Pi makes none. */
  needHelp(failure: ScriptFailure | undefined, readData: boolean): boolean {
    if (this.#results.size === 0 && this.#missed.size === 0) return false;
    if (failure) return failure.kind === "script";
    if (!this.#environment.shownToModel) return false;
    return readData || this.#answers.declared.size > 0 || this.#output.isEmpty();
  }

  async help(failed: boolean): Promise<string> {
    const catalog = this.#environment.catalog();
    const lines: string[] = [];
    for (const name of this.#missed) {
      const server = catalog.serversNamedBy(name).sort((a, b) => b.name.length - a.name.length)[0];
      if (!server?.listed || this.#answers.covered.has(server.name)) continue;
      const words = name.split(/\.|__/).filter((part) => !["mcp", looseName(server.name)].includes(looseName(part)));
      // The script's own outcome stands even if the search fails, as it does at shutdown.
      lines.push(await this.#answers.answer([{ namespace: server.name, query: words.join(" ") }]).catch(() => ""));
    }
    const byTool = Map.groupBy(this.#results, ([name]) => catalog.find(name));
    const shapes = [...byTool].flatMap(([tool, spellings]) => {
      const results = spellings.flatMap(([, some]) => some);
      return (tool?.server && this.#news(tool, results, failed)) || [];
    });
    return [...lines, ...(shapes.length > 0 ? ["// What the calls gave:", ...shapes] : [])].join("\n");
  }

  /** The tool's signature and the shape of these results, as far as the reader lacks them. */
  #news(tool: CatalogTool, results: ToolResult[], failed: boolean): string | undefined {
    const { shownToModel } = this.#environment;
    const hasSignature = !shownToModel || shownToModel.has(tool.scriptName);
    const learned = this.#environment.learnedResultType(tool);
    const hasShape = hasUsefulOutputSchema(tool.definition)
      ? hasSignature
      : (learned !== undefined && shownToModel?.get(tool.scriptName) === learned) || this.#wasPrinted(results);
    shownToModel?.set(tool.scriptName, learned);
    // After a failure, what was shown long ago may have left the model's context.
    if (hasSignature && hasShape && !failed) return undefined;
    const shape = describeShape(results.reduce<Shape | undefined>(learnShape, undefined)!);
    const line = hasSignature
      ? `${tool.scriptName} → ${shape}`
      : briefForScript(tool, "brief", hasShape && !failed ? undefined : shape);
    return shorten(line, LINE_MAX_CHARS);
  }

  #wasPrinted([first]: ToolResult[]): boolean {
    const text = textOf(first!);
    return text !== "" && text.length <= PRINTED_MAX_CHARS && this.#output.holds(compactJson(text) ?? text);
  }
}
