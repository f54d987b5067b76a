import pLimit from "p-limit";
import { asToolyardError } from "../model/errors.ts";
import { type ContentBlock, isJsonObject } from "../model/tools.ts";
import type { ModelAccess, ModelResult } from "../models/model-access.ts";
import { parseRequest } from "../models/model-requests.ts";
import type { OpenTrace } from "../traces/open-trace.ts";
import { abortError } from "../upstream/pending-request.ts";
import type { ModelLookup } from "./guest/messages.ts";
import type { Replay } from "./replay.ts";
import type { ScriptCall } from "./script.ts";

const CALLS_AT_ONCE = 4;
const NOT_RECORDED = "(not recorded)";
/** A PNG of one grey pixel. A replay gives it in place of each generated image. */
const STAND_IN_IMAGE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==";

/** What the `models` global of one script does on the host. */
export class ScriptModels {
  readonly #access: ModelAccess;
  readonly #trace: OpenTrace;
  readonly #replay: Replay | undefined;
  readonly #inTurn = pLimit(CALLS_AT_ONCE);
  readonly #generated = new Set<string>();

  constructor(access: ModelAccess, trace: OpenTrace, replay: Replay | undefined) {
    this.#access = access;
    this.#trace = trace;
    this.#replay = replay;
  }

  /** It reaches no provider, so a replay looks up afresh, as it does for tools. */
  lookUp(method: ModelLookup, args: unknown[]): Promise<unknown> {
    return method === "getModelOfType"
      ? this.#access.getModelOfType(parseRequest(method, args))
      : this.#access[method](parseRequest(method, args));
  }

  async call({ name, args, line }: ScriptCall, signal: AbortSignal): Promise<unknown> {
    const { request, send } = this.#prepare(name, args as unknown[], signal);
    const recorded = { name, args: withImageData(request, NOT_RECORDED), line };
    const tool = { server: "", tool: name };
    if (this.#replay) return withImageData(this.#replay.answer(recorded, tool, this.#trace), STAND_IN_IMAGE);

    const traced = this.#trace.startCall({ kind: "tool", ...recorded, ...tool });
    try {
      const result = await this.#inTurn(() => (signal.aborted ? undefined : send()));
      if (!result || signal.aborted) throw abortError(signal);
      for (const block of result.output ?? []) if (block.type === "image") this.#generated.add(block.data);
      traced.result = withImageData(result, NOT_RECORDED);
      if (result.stopReason !== "stop") traced.failure = { code: "tool_error", message: result.errorMessage ?? "" };
      return result;
    } catch (thrown) {
      const { code, message } = asToolyardError(thrown);
      traced.failure = { code, message };
      throw thrown;
    } finally {
      this.#trace.endCall(traced, signal.aborted ? "cancelled" : traced.failure ? "error" : "ok");
    }
  }

  /** A script's output as its trace keeps it. */
  withoutGeneratedImages(output: readonly ContentBlock[]): ContentBlock[] {
    return output.map((block) =>
      block.type === "image" && this.#generated.has(block.data)
        ? { type: "text", text: `Generated ${block.mimeType} ${NOT_RECORDED}` }
        : block,
    );
  }

  #prepare(name: string, args: unknown[], signal: AbortSignal): { request: object; send(): Promise<ModelResult> } {
    if (name === "models.classify") {
      const request = parseRequest("classify", args);
      return { request, send: () => this.#access.classify(request, signal) };
    }
    const request = parseRequest("generateImages", args);
    return { request, send: () => this.#access.generateImages(request, signal) };
  }
}

/** A copy in which every image block has this data. */
function withImageData(value: unknown, data: string): unknown {
  const isImage = (item: unknown): item is object => isJsonObject(item) && item.type === "image" && "data" in item;
  return JSON.parse(JSON.stringify(value, (_, item: unknown) => (isImage(item) ? { ...item, data } : item)));
}
