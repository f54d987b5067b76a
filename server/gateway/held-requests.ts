import { randomUUID } from "node:crypto";
import { ToolyardError } from "../domain/errors.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import type { InputRequest } from "../upstream/server-requests.ts";
import { INVALID_PARAMS, RpcError } from "../domain/rpc-error.ts";
import { type Answer } from "./client-request.ts";
import type { Channel } from "./reply.ts";

const STATE_PREFIX = "toolyard:";
const ANSWER_WAIT_MS = 600_000;

interface Question extends PromiseWithResolvers<JsonObject> {
  request: InputRequest;
}

/**
 * A 2026-07-28 request that may outlast its HTTP exchange. That revision asks for input by answering and being asked
 * again, but a script or an older server is in the middle of its work, so the work waits here for the next round.
 */
export class HeldRequest {
  readonly abort = new AbortController();
  /** The exchange of the present round. */
  channel: Channel;
  work: Promise<Answer> | undefined;
  #questions: Map<string, Question> | undefined;
  #asked = 0;
  #wake: (() => void) | undefined;

  constructor(channel: Channel) {
    this.channel = channel;
  }

  ask(request: InputRequest, withdrawn?: AbortSignal): Promise<JsonObject> {
    const question = { request, ...Promise.withResolvers<JsonObject>() };
    const key = `input-${++this.#asked}`;
    (this.#questions ??= new Map()).set(key, question);
    withdrawn?.addEventListener("abort", () => this.#questions?.delete(key) && question.reject(withdrawn.reason));
    // Questions that are asked together go out together.
    setImmediate(() => this.#wake?.());
    return question.promise;
  }

  give(responses: JsonObject): void {
    for (const [key, question] of this.#questions ?? []) {
      if (!isJsonObject(responses[key])) continue;
      this.#questions?.delete(key);
      question.resolve(responses[key]);
    }
  }

  /** The answer, or else the questions that must be answered first. */
  next(): Promise<{ answer: Answer } | { inputRequests: Record<string, InputRequest> }> {
    return new Promise((resolve, reject) => {
      this.#wake = () => {
        if (this.#questions?.size)
          resolve({
            inputRequests: Object.fromEntries(this.#questions.entries().map(([key, { request }]) => [key, request])),
          });
      };
      this.work?.then((answer) => resolve({ answer }), reject);
      this.#wake();
    });
  }
}

/** The requests that wait for a client's input, by the `requestState` that the client was given. */
export class HeldRequests {
  readonly #held = new Map<string, { request: HeldRequest; binding: string; timer: NodeJS.Timeout }>();

  /** `binding` names the caller and the request, so that the state is of no use to anyone else. */
  hold(request: HeldRequest, binding: string): string {
    const state = STATE_PREFIX + randomUUID();
    const timer = setTimeout(() => {
      this.#held.delete(state);
      request.abort.abort(
        new ToolyardError("input_needed", "The client did not give the input that the server asked for."),
      );
    }, ANSWER_WAIT_MS).unref();
    this.#held.set(state, { request, binding, timer });
    return state;
  }

  /** Undefined when the state is not ours but a server's, which is passed on unchanged. */
  take(state: unknown, binding: () => string): HeldRequest | undefined {
    if (state === undefined || (typeof state === "string" && !state.startsWith(STATE_PREFIX))) return undefined;
    const held = this.#held.get(state as string);
    if (held?.binding !== binding())
      throw new RpcError(
        INVALID_PARAMS,
        "The requestState is invalid or has expired. Send the request again without it.",
      );
    clearTimeout(held.timer);
    this.#held.delete(state as string);
    return held.request;
  }
}
