import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { localCompletionSource } from "@codemirror/lang-javascript";
import { syntaxTree } from "@codemirror/language";
import { hoverTooltip } from "@codemirror/view";
import type { QueryClient } from "@tanstack/react-query";
import { answerOf } from "../../../server/domain/api-answer.ts";
import { type Answer, scopeApi } from "../../client/api.ts";
import { highlightLines } from "./highlight.ts";
import { ScriptPaths } from "./script-paths.ts";
import { applyMember, type Place, placeAt, splitPath, typedOptions } from "./typed-completion.ts";

const FRESH_MS = 5000;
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
  ["sleep", "(ms)", "Pauses the script. Put await in front."],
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
    if (/TemplateString|Comment|RegExp|VariableDefinition|Escape/.test(node.name)) return null;
    if (node.name === "String") {
      const isPastIt = pos === node.to && !node.lastChild?.type.isError;
      return isPastIt ? null : { from: node.from + 1, options: await this.#options(placeAt(state, node.from), true) };
    }
    const from = context.matchBefore(/[\w$]*/)?.from ?? pos;
    const place = placeAt(state, from);
    const isAsked = from < pos || explicit;
    // A list that opened by itself after a brace or comma would take the Enter meant for a new line.
    if (!isAsked && !context.matchBefore(/\.|[:=] /)) return null;
    const typed = await this.#options(place, false);
    const isOnlyTyped = place?.kind === "member" || (typed.length > 0 && (place?.kind === "key" || from === pos));
    const names = isOnlyTyped || !isAsked ? [] : [...GLOBALS, ...(localCompletionSource(context)?.options ?? [])];
    // Variables join a value's options with the first letter, so that list is asked for again.
    return { from, options: [...typed, ...names], validFor: from < pos || place?.kind !== "value" ? WORD : undefined };
  };

  readonly hover = hoverTooltip(async ({ state }, position, side) => {
    const { name, parent, from, to } = syntaxTree(state).resolveInner(position, side);
    const named = name === "PropertyName" ? splitPath(new ScriptPaths(state.sliceDoc()).origin(parent)) : undefined;
    const tool = named?.rest.length === 0 ? await this.#tool(named.spelling) : undefined;
    return tool ? { pos: from, end: to, create: () => ({ dom: declarationBox(tool) }) } : null;
  });

  async #options(place: Place | undefined, inString: boolean): Promise<Completion[]> {
    if (!place) return [];
    const isMember = place.kind === "member" && !inString;
    if (isMember && place.path.length === 1 && place.path[0] === "args")
      return this.#argumentNames().map((label) => ({ label, type: "property", apply: applyMember() }));
    const named = splitPath(place.path);
    if (!named) return [];
    if (named.rest.length === 0) return isMember ? this.#toolOptions(named.spelling) : [];
    const tool = await this.#tool(named.spelling);
    return tool ? typedOptions(tool.definition, named.rest, place, inString) : [];
  }

  /** One server's tools under their own names. With no server, all servers and tools. */
  async #toolOptions(server: string): Promise<Completion[]> {
    const request = { param: { scope: this.#scope }, query: server ? { server } : {} };
    const { tools = [] } = (await this.#read(["tools", server], () => answerOf(scopeApi.tools.$get(request)))) ?? {};
    const info = async ({ label }: Completion): Promise<HTMLElement | null> => {
      const tool = await this.#tool(server ? `${server}.${label}` : label);
      return tool ? declarationBox(tool) : null;
    };
    const [apply, spell] = [applyMember(true), (name: string): string => name.replaceAll("-", "_")];
    const servers = server ? [] : [...new Set(tools.map((tool) => tool.server))].filter(Boolean);
    return [
      ...servers.map((name) => ({ label: spell(name), detail: "server", apply: applyMember(), boost: 1 })),
      ...tools.map(({ name, scriptName }) => ({
        label: server ? spell(name) : scriptName,
        type: "function",
        info,
        apply,
      })),
    ];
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
