import { type Completion, insertCompletionText, snippet, startCompletion } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { EditorState } from "@codemirror/state";
import { shorten } from "../../../server/domain/text.ts";
import type { JsonObject, ToolDefinition } from "../../../server/domain/tools.ts";
import { type SchemaField, SchemaPart } from "./schema-part.ts";
import { ARGUMENT, AWAIT, CALL, ScriptPaths, type Step, type SyntaxNode } from "./script-paths.ts";

const TYPE_SHOWN_CHARS = 40;
const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

const STRING = { type: "string" };
const RESOURCE = { properties: { uri: STRING, mimeType: STRING, text: STRING, blob: STRING }, required: ["uri"] };
const CONTENT_BLOCK = {
  properties: {
    type: { enum: ["text", "image", "audio", "resource_link", "resource"] },
    ...{ text: STRING, data: STRING, mimeType: STRING, uri: STRING, name: STRING, resource: RESOURCE },
  },
  required: ["type"],
};
const CALL_RESULT: JsonObject = {
  properties: {
    data: { description: "The result as data: its structured content, its parsed JSON, or else its text." },
    text: STRING,
    content: { items: CONTENT_BLOCK },
    structuredContent: { description: "The result as data, if the tool gives that." },
    isError: { type: "boolean" },
  },
  required: ["content"],
};

/** What is being written: a member after a dot, a key of an object, or a value. */
export interface Place {
  kind: "member" | "key" | "value";
  /** Leads to the object, or to the value. */
  path: Step[];
  /** The keys that the object has already. */
  given?: string[];
}

/** `from` is where the word or string at the cursor starts. */
export function placeAt(state: EditorState, from: number): Place | undefined {
  const paths = new ScriptPaths(state.sliceDoc());
  const { name, parent, prevSibling } = tokenBefore(state, from);
  if (name === "." || name === "?.") return { kind: "member", path: paths.origin(parent?.firstChild) };
  if (name === "CompareOp") return { kind: "value", path: paths.origin(prevSibling) };
  if (!parent || !["{", "[", ",", ":"].includes(name)) return undefined;
  const path = paths.destination(parent, from);
  if (parent.name !== "ObjectExpression") return { kind: "value", path };
  const others = parent.getChildren("Property").filter((property) => property.from !== from);
  return { kind: "key", path, given: others.map(({ firstChild }) => paths.nameOf(firstChild)) };
}

function tokenBefore(state: EditorState, position: number): SyntaxNode {
  const token = syntaxTree(state).resolveInner(state.sliceDoc(0, position).trimEnd().length, -1);
  return token.name.endsWith("Comment") ? tokenBefore(state, token.from) : token;
}

/** A path from `tools` as the spelling of a tool or server, and the steps after it. */
export function splitPath([root, ...steps]: Step[]): { spelling: string; rest: Step[] } | undefined {
  const end = steps.findIndex((step) => typeof step !== "string");
  const names = end < 0 ? steps : steps.slice(0, end);
  return root === "tools" ? { spelling: names.join("."), rest: steps.slice(names.length) } : undefined;
}

/** The options at a place whose path goes on from the tool by `steps`. */
export function typedOptions(
  tool: ToolDefinition,
  steps: Step[],
  { kind, given }: Place,
  inString: boolean,
): Completion[] {
  const part = partOf(tool, steps);
  if (!part) return [];
  if (kind === "value")
    return part
      .values()
      .filter((value) => !inString || typeof value === "string")
      .map((value) => {
        const text = JSON.stringify(value);
        return inString ? { label: String(value), apply: replaceString(text) } : { label: text, boost: 3 };
      });
  return part
    .fields()
    .filter(({ name }) => !given?.includes(name))
    .map((field) => ({
      label: field.name,
      type: "property",
      apply: inString ? replaceString(JSON.stringify(field.name)) : kind === "key" ? applyKey(field) : applyMember(),
      detail: `${shorten(field.part.type(), TYPE_SHOWN_CHARS)}${field.isRequired ? "" : ", optional"}`,
      info: field.part.description(),
      boost: field.isRequired ? 3 : 2,
    }));
}

function partOf({ inputSchema, outputSchema = {} }: ToolDefinition, [first, ...steps]: Step[]): SchemaPart | undefined {
  if (first === ARGUMENT) return new SchemaPart(inputSchema).at(steps);
  // Without `await` it is a promise, which has none of these fields.
  if (first !== CALL || steps[0] !== AWAIT) return undefined;
  const fields = steps.filter((step) => step !== AWAIT);
  return fields[0] === "structuredContent" || fields[0] === "data"
    ? new SchemaPart(outputSchema).at(fields.slice(1))
    : new SchemaPart(CALL_RESULT).at(fields);
}

type Apply = Exclude<Completion["apply"], string | undefined>;

/** A name that cannot follow a dot goes in brackets. With `isCall` it writes the call too, and goes on to its arguments. */
export function applyMember(isCall = false): Apply {
  return (view, completion, from, to) => {
    const { label } = completion;
    const isPlain = IDENTIFIER.test(label);
    const start = isPlain || view.state.sliceDoc(from - 2, from) === "?." ? from : from - 1;
    view.dispatch(insertCompletionText(view.state, isPlain ? label : `[${JSON.stringify(label)}]`, start, to));
    const { head } = view.state.selection.main;
    if (!isCall || view.state.sliceDoc(head, head + 1) === "(") return;
    snippet("({ ${} })")(view, completion, head, head);
    startCompletion(view);
  };
}

function applyKey({ name, part }: SchemaField): Apply {
  return (view, _, from, to) => {
    view.dispatch(
      insertCompletionText(view.state, `${IDENTIFIER.test(name) ? name : JSON.stringify(name)}: `, from, to),
    );
    if (part.values().length > 0) startCompletion(view);
  };
}

function replaceString(text: string): Apply {
  return (view, _, from, to) => {
    const string = syntaxTree(view.state).resolveInner(from, -1);
    // One that is not closed runs on to the end of the line, over code that must stay.
    const end = string.lastChild?.type.isError ? to : string.to;
    const changes = { from: string.from, to: end, insert: text };
    view.dispatch({ changes, selection: { anchor: string.from + text.length }, userEvent: "input.complete" });
  };
}
