import { isJsonObject } from "../../domain/tools.ts";
import type { Payload, StoredTrace, TracedCall } from "../../domain/traces.ts";
import { sum } from "./sum.ts";
import { type TokenCounter, TOKENIZER } from "./token-counter.ts";

export interface TokenFigure {
  tokens: number;
  /** Scaled up from the part that the trace kept. */
  estimated: boolean;
}

export interface TraceTokens {
  tokenizer: string;
  /** In the order of the trace's calls, lookups included. Null where no result was recorded. */
  calls: (TokenFigure | null)[];
  /** What the tools returned in all. Lookups are not tools. */
  returned: TokenFigure;
  /** Null where the trace does not hold it: a search, or a script that has not ended. */
  reachedModel: TokenFigure | null;
}

/** Counts the text that a model would be given. Images, audio and other binary data are left out. */
export async function traceTokens(
  counter: TokenCounter,
  { item, detail }: StoredTrace,
  hasOutputSchema: (call: TracedCall) => boolean,
): Promise<TraceTokens> {
  const payloads = [...detail.calls.map(({ result }) => result), detail.output];
  const counts = await counter.count(payloads.map((payload) => modelText(payload?.value)));
  const figures = payloads.map((payload, index) => {
    const call = detail.calls[index];
    return payload ? scaled(payload, counts[index] ?? 0, call !== undefined && hasOutputSchema(call)) : null;
  });
  const calls = figures.slice(0, -1);
  const ofTools = calls.flatMap((figure, index) => (figure && detail.calls[index]?.kind === "tool" ? [figure] : []));
  const kept = detail.calls.filter(({ kind }) => kind === "tool").length;
  const callsPerKept = detail.omittedCalls && kept > 0 ? item.calls / kept : 1;
  const returned = {
    tokens: Math.round(sum(ofTools.map(({ tokens }) => tokens)) * callsPerKept),
    estimated: callsPerKept !== 1 || ofTools.some(({ estimated }) => estimated),
  };
  const output = figures.at(-1) ?? (item.kind === "call" && ofTools.length > 0 ? returned : null);
  return { tokenizer: TOKENIZER, calls, returned, reachedModel: item.kind === "search" ? null : output };
}

function scaled({ value, chars, cut }: Payload, tokens: number, hasOutputSchema: boolean): TokenFigure {
  // A payload is cut from its end, so `content` is whole when the structured copy still follows it.
  const keys = isJsonObject(value) ? Object.keys(value) : [];
  const contentIsWhole = keys.includes("content") && keys.indexOf("structuredContent") > keys.indexOf("content");
  if (!cut || (contentIsWhole && blocksOf(value))) return { tokens, estimated: false };
  // The recorded size counts an escaped character once.
  const keptChars = JSON.stringify(value).replace(/\\(u.{4}|.)/g, " ").length;
  // A tool with an output schema sends its result twice, and a model is given one of the two.
  const wholeChars = hasOutputSchema ? chars / 2 : chars;
  return { tokens: Math.round(tokens * Math.max(1, wholeChars / keptChars)), estimated: true };
}

/** The content blocks of a tool's result or a script's output, if it has any. */
function blocksOf(value: unknown): Record<string, unknown>[] | undefined {
  const list = isJsonObject(value) ? value.content : value;
  const blocks = Array.isArray(list) ? list.filter(isJsonObject) : [];
  return typeof blocks[0]?.type === "string" || typeof blocks[0]?.text === "string" ? blocks : undefined;
}

function modelText(value: unknown): string {
  if (value === undefined || typeof value === "string") return value ?? "";
  const blocks = blocksOf(value);
  if (blocks) return blocks.flatMap(blockText).join("\n");
  if (isJsonObject(value) && Array.isArray(value.content)) return modelText(value.structuredContent);
  return Array.isArray(value) && value.length === 0 ? "" : JSON.stringify(value);
}

function blockText(block: Record<string, unknown>): string[] {
  if (block.type === "resource_link") return [JSON.stringify(block)];
  const { text } = isJsonObject(block.resource) ? block.resource : block;
  return typeof text === "string" ? [text] : [];
}
