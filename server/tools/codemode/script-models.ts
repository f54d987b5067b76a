import { hash } from "node:crypto";
import pLimit from "p-limit";
import type { CallOrigin } from "../catalog/call-origin.ts";
import type { ToolCalls } from "../catalog/tool-calls.ts";
import { parseJson } from "../../domain/json.ts";
import { type ContentBlock, isJsonObject, type JsonObject } from "../../domain/tools.ts";
import { ModelAccess, type ModelParts, type ModelResult } from "../ai-providers/model-access.ts";
import { modelOperation, type ModelRun } from "../ai-providers/model-operation.ts";
import { parseRequest } from "../ai-providers/model-requests.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import { abortError } from "../../upstream/pending-request.ts";
import type { ModelLookup } from "./guest/messages.ts";
import type { Replay } from "./replay.ts";
import type { ScriptCall } from "./script.ts";

const CALLS_AT_ONCE = 4;
const NOT_RECORDED = "(not recorded)";
/** A PNG of one grey pixel. A replay gives it in place of each generated image. */
const STAND_IN_IMAGE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==";

interface RunningScript {
  origin: CallOrigin;
  trace: OpenTrace;
  replay: Replay | undefined;
}

/** What the `models` global of one script does on the host. */
export class ScriptModels {
  readonly #access: ModelAccess;
  readonly #calls: ToolCalls;
  readonly #script: RunningScript;
  readonly #inTurn = pLimit(CALLS_AT_ONCE);
  /** Hashes, so that no image is held longer than the script holds it. */
  readonly #generated = new Set<string>();

  constructor(parts: ModelParts & { calls: ToolCalls }, script: RunningScript) {
    this.#access = new ModelAccess(parts, script.origin.caller);
    this.#calls = parts.calls;
    this.#script = script;
  }

  /** It reaches no provider, so a replay looks up afresh, as it does for tools. */
  lookUp(method: ModelLookup, args: unknown[]): Promise<unknown> {
    return method === "getModelOfType"
      ? this.#access.getModelOfType(parseRequest(method, args))
      : this.#access[method](parseRequest(method, args));
  }

  async call({ name, args, line }: ScriptCall, signal: AbortSignal): Promise<unknown> {
    const { origin, trace, replay } = this.#script;
    const method = name === "models.classify" ? "classify" : "generateImages";
    const request = parseRequest(method, args as unknown[]);
    const record = (value: unknown): unknown => withImageData(value, NOT_RECORDED);
    if (replay) {
      const recorded = { name, args: record(request), line };
      return withImageData(await replay.answer(recorded, { server: "", tool: name }, trace), STAND_IN_IMAGE);
    }
    const context = { signal, client: origin.context.client };
    const result = await this.#calls.perform<ModelResult>({ ...origin, context, script: { trace, line } }, request, {
      ...modelOperation(method),
      recorded: { args: record, answer: record },
      send: async (admitted) => {
        const answer = await this.#inTurn(() => (signal.aborted ? undefined : this.#send(method, admitted, signal)));
        if (!answer || signal.aborted) throw abortError(signal);
        return answer;
      },
    });
    for (const block of result.output ?? [])
      if (block.type === "image") this.#generated.add(hash("sha256", block.data));
    return result;
  }

  /** A script's output as its trace keeps it. */
  withoutGeneratedImages(output: readonly ContentBlock[]): ContentBlock[] {
    return output.map((block) =>
      block.type === "image" && this.#generated.has(hash("sha256", block.data))
        ? { type: "text", text: `Generated ${block.mimeType} ${NOT_RECORDED}` }
        : block,
    );
  }

  /** A hook may have rewritten the request, so it is checked again. */
  #send(method: ModelRun, { model, context, options }: JsonObject, signal: AbortSignal): Promise<ModelResult> {
    return method === "classify"
      ? this.#access.classify(parseRequest(method, [model, context]), signal)
      : this.#access.generateImages(parseRequest(method, [model, context, options]), signal);
  }
}

/** A copy in which every image block has this data. */
function withImageData(value: unknown, data: string): unknown {
  const isImage = (item: unknown): item is object => isJsonObject(item) && item.type === "image" && "data" in item;
  return parseJson(JSON.stringify(value, (_, item: unknown) => (isImage(item) ? { ...item, data } : item)));
}
