import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  snippet,
  startCompletion,
} from "@codemirror/autocomplete";
import { localCompletionSource } from "@codemirror/lang-javascript";
import { syntaxTree } from "@codemirror/language";
import { type EditorView, hoverTooltip } from "@codemirror/view";
import type { QueryClient } from "@tanstack/react-query";
import { answerOf } from "../../../server/model/api-answer.ts";
import { schemaToType } from "../../../server/model/declarations.ts";
import { shorten } from "../../../server/model/text.ts";
import { isJsonObject } from "../../../server/model/tools.ts";
import { type Answer, scopeApi } from "../../client/api.ts";
import { highlightLines } from "./highlight.ts";

const FRESH_MS = 5000;
const TYPE_SHOWN_CHARS = 40;
const WORD = /^[\w$]*$/;

const GLOBALS: Completion[] = [
  ["tools", "", "Every tool that you can call."],
  ["args", "", "The arguments of a saved script."],
  ["ALL_TOOLS", "", "The name and description of every tool."],
  ["api", "(...names)", "Declarations for a server, a tool or a search."],
  ["searchTools", "(query, { limit?, namespace? })", "The tools that best match a query."],
  ["describeTool", "(name)", "A tool's description and signature."],
  ["describeNamespace", "(name)", "A server's description, instructions and tools."],
  ["text", "(value)", "Adds text to the output."],
  ["image", "(value)", "Adds an image to the output."],
  ["console", ".log(...values)", "Adds a line to the output's console block."],
  ["store", "(key, value)", "Keeps a JSON value for later scripts."],
  ["load", "(key)", "A value that an earlier script stored."],
  ["exit", "()", "Ends the script as a success."],
].map(([label = "", detail, info]) => ({
  label,
  detail,
  info,
  type: detail?.startsWith("(") ? "function" : "variable",
  boost: 1,
}));

type Tool = Answer<(typeof scopeApi.tools)[":name"]["$get"]>;

function declarationBox({ declaration }: Tool): HTMLElement {
  const box = Object.assign(document.createElement("pre"), { className: "script-declaration" });
  for (const tokens of highlightLines(declaration)) {
    for (const { text, className } of tokens)
      box.append(Object.assign(document.createElement("span"), { className, textContent: text }));
    box.append("\n");
  }
  return box;
}

/** Writes the call's brackets too, and goes on to its arguments. */
function applyTool(view: EditorView, completion: Completion, from: number, to: number): void {
  const hasBrackets = view.state.sliceDoc(to, to + 1) === "(";
  snippet(hasBrackets ? completion.label : `${completion.label}({ \${} })`)(view, completion, from, to);
  if (!hasBrackets) startCompletion(view);
}

/** Completion and hover text from the tools that the person can really call. */
export class ScriptHelp {
  readonly #client: QueryClient;
  readonly #scope: string;
  readonly #argumentNames: () => readonly string[];

  constructor(client: QueryClient, scope: string, argumentNames: () => readonly string[]) {
    this.#client = client;
    this.#scope = scope;
    this.#argumentNames = argumentNames;
  }

  readonly complete = async (context: CompletionContext): Promise<CompletionResult | null> => {
    const { state, pos, explicit } = context;
    const node = syntaxTree(state).resolveInner(pos, -1);
    if (/String|Comment|RegExp|VariableDefinition/.test(node.name)) return null;
    const from = context.matchBefore(/[\w$]*/)?.from ?? pos;
    const offer = (options: Completion[]): CompletionResult => ({ from, options, validFor: WORD });
    const before = state.sliceDoc(Math.max(0, from - 200), from);
    if (/(?<![\w$.])tools\.$/.test(before)) return offer(await this.#toolOptions());
    if (/(?<![\w$.])args\.$/.test(before))
      return offer(this.#argumentNames().map((label) => ({ label, type: "property" })));
    if (before.endsWith(".") || (from === pos && !explicit)) return null;
    const object =
      node.name === "PropertyDefinition" ? node.parent?.parent : node.name === "ObjectExpression" ? node : node.parent;
    const list = object?.name === "ObjectExpression" && /[{,]\s*$/.test(before) ? object.parent : undefined;
    const called =
      list?.name === "ArgList" && /^tools\.([\w$.]+)$/.exec(state.sliceDoc(list.parent?.from, list.from))?.[1];
    if (!object || !called) return offer([...GLOBALS, ...(localCompletionSource(context)?.options ?? [])]);
    const given = object
      .getChildren("Property")
      .flatMap(({ firstChild: key }) => (key && key.from !== from ? [state.sliceDoc(key.from, key.to)] : []));
    return offer((await this.#argumentOptions(called)).filter(({ label }) => !given.includes(label)));
  };

  readonly hover = hoverTooltip(async ({ state }, position) => {
    const word = state.wordAt(position);
    const isTool = word && state.sliceDoc(Math.max(0, word.from - "tools.".length), word.from) === "tools.";
    const tool = isTool ? await this.#tool(state.sliceDoc(word.from, word.to)) : undefined;
    return word && tool ? { pos: word.from, end: word.to, create: () => ({ dom: declarationBox(tool) }) } : null;
  });

  async #toolOptions(): Promise<Completion[]> {
    const param = { scope: this.#scope };
    const answer = await this.#read(["tools"], () => answerOf(scopeApi.tools.$get({ param })));
    const info = async ({ label }: Completion): Promise<HTMLElement | null> => {
      const tool = await this.#tool(label);
      return tool ? declarationBox(tool) : null;
    };
    return (answer?.tools ?? []).map(({ scriptName }) => ({
      label: scriptName,
      type: "function",
      info,
      apply: applyTool,
    }));
  }

  async #argumentOptions(name: string): Promise<Completion[]> {
    const { properties, required } = (await this.#tool(name))?.definition.inputSchema ?? {};
    return Object.entries(isJsonObject(properties) ? properties : {}).map(([label, schema]) => {
      const isRequired = Array.isArray(required) && required.includes(label);
      return {
        label,
        type: "property",
        apply: `${/^[A-Za-z_$][\w$]*$/.test(label) ? label : JSON.stringify(label)}: `,
        detail: `${shorten(schemaToType(schema), TYPE_SHOWN_CHARS)}${isRequired ? "" : ", optional"}`,
        info: isJsonObject(schema) && typeof schema.description === "string" ? schema.description : undefined,
        boost: isRequired ? 3 : 2,
      };
    });
  }

  #tool(name: string): Promise<Tool | undefined> {
    const param = { scope: this.#scope, name: encodeURIComponent(name) };
    return this.#read(["tool", name], () => answerOf(scopeApi.tools[":name"].$get({ param })));
  }

  /** A misspelt tool or a lost backend means no help, and the person goes on typing. */
  #read<Data>(key: string[], queryFn: () => Promise<Data>): Promise<Data | undefined> {
    return this.#client
      .fetchQuery({ queryKey: ["script-help", this.#scope, ...key], queryFn, staleTime: FRESH_MS })
      .catch(() => undefined);
  }
}
