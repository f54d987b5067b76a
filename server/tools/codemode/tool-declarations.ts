import type { CatalogTool } from "../catalog/catalog.ts";
import { briefTool, type DeclareOptions, declareTool } from "../../domain/declarations.ts";
import type { ScriptEnvironment } from "./script.ts";
import { CHARS_PER_TOKEN } from "./script-output.ts";

export type Detail = NonNullable<DeclareOptions["detail"]>;

const SAVED_SCRIPT_NOTE = "// A saved script. No script can start it: call it as a tool, outside codemode.";

const samples = new WeakMap<CatalogTool, { resultType: string | undefined; description: string }>();

/** A tool's declaration, written as a script calls it. */
export function declareForScript(tool: CatalogTool, detail: Detail, resultType?: string): string {
  return declareTool(`tools.${tool.scriptName}`, tool.definition, { detail, resultType });
}

/** The same for a model, which pays for each token in every later request. */
export function briefForScript(tool: CatalogTool, detail: Detail, resultType?: string): string {
  if (tool.isScript) return declareSavedScript(tool, detail);
  return briefTool(`tools.${tool.scriptName}`, tool.definition, { detail, resultType });
}

/** Not as a member of `tools`, where a model would call it and lose a script. */
function declareSavedScript(tool: CatalogTool, detail: Detail): string {
  return `${SAVED_SCRIPT_NOTE}\n${declareTool(tool.gatewayName, tool.definition, { detail })}`;
}

/** A tool as `ALL_TOOLS` and `searchTools` list it: its description in plain text, then its signature. */
export function sampleOf(tool: CatalogTool, environment: ScriptEnvironment): { name: string; description: string } {
  const resultType = environment.learnedResultType(tool);
  let sample = samples.get(tool);
  if (!sample || sample.resultType !== resultType) {
    const { description = "", title, ...schemas } = tool.definition;
    const bare = { ...tool, definition: schemas };
    const signature = tool.isScript ? declareSavedScript(bare, "full") : declareForScript(bare, "full", resultType);
    sample = { resultType, description: `${description.trim() || (title ?? "")}\n\n\`\`\`ts\n${signature}\n\`\`\`` };
    samples.set(tool, sample);
  }
  return { name: tool.scriptName, description: sample.description };
}

/**
 * As many declarations as fit a token budget, for the `inlineBudget` setting. Servers take turns, so that one large
 * server cannot crowd out the rest. Each starts a line.
 */
export function inlineDeclarations(tools: readonly CatalogTool[], budgetTokens: number): string {
  let chars = budgetTokens * CHARS_PER_TOKEN;
  const chosen = new Map<CatalogTool, string>();
  let queues = [...Map.groupBy(tools, ({ server }) => server).values()];
  for (let turn = 0; chars > 0 && queues.length > 0; turn++) {
    queues = queues.filter((queue) => {
      const tool = queue[turn];
      const declaration = tool ? `\n${briefForScript(tool, "brief")}` : "";
      if (tool && declaration.length <= chars) {
        chosen.set(tool, declaration);
        chars -= declaration.length;
      }
      return tool !== undefined;
    });
  }
  return tools.map((tool) => chosen.get(tool) ?? "").join("");
}
