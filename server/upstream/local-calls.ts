import {
  type JSONRPCMessage,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  type Transport,
} from "@modelcontextprotocol/client";
import { InFlight } from "../domain/in-flight.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import type { PendingRequest } from "./pending-request.ts";

/** Above the ids that the SDK counts from 0, and within the 32 bits that some servers keep an id in. */
const FIRST_ID = 1_000_000_000;
const IDS = 1_000_000_000;

type Waiting = Omit<PromiseWithResolvers<JsonObject>, "promise">;

/**
 * Tool calls to a local server of a revision before 2026-07-28, which are most of all traffic. They go past the SDK's
 * client, whose second timer, abort signal and checks of each answer take a tenth of a call's time.
 */
export class LocalCalls {
  readonly #transport: Transport;
  readonly #waiting = new InFlight<number, Waiting>();
  #count = 0;

  /** The SDK's client must have connected already. It still gets every other message. */
  constructor(transport: Transport) {
    const { onmessage, onclose } = transport;
    this.#transport = transport;
    transport.onmessage = (message, extra) => void (this.#settle(message) || onmessage?.(message, extra));
    transport.onclose = () => {
      onclose?.();
      for (const id of this.#waiting.keys())
        this.#waiting.take(id)?.reject(new SdkError(SdkErrorCode.ConnectionClosed, "Connection closed"));
    };
  }

  call(params: JsonObject, pending: PendingRequest): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      const id = FIRST_ID + (this.#count++ % IDS);
      this.#waiting.set(id, { resolve, reject });
      pending.onAbort = (reason) => {
        if (!this.#waiting.take(id)) return;
        const cancelled = { requestId: id, reason: reason.message };
        this.#transport.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: cancelled }).catch(() => {});
        reject(reason);
      };
      this.#transport
        .send({ jsonrpc: "2.0", id, method: "tools/call", params })
        .catch((error: unknown) => this.#waiting.take(id)?.reject(error));
    });
  }

  /** False for a message that is no answer to one of these calls. */
  #settle(message: JSONRPCMessage): boolean {
    const { id, method, result, error } = message as JsonObject;
    if (method !== undefined || !this.#waiting.get(Number(id))) return false;
    if (isJsonObject(result)) {
      // It means nothing in these revisions, and must not pass for a question.
      if ("resultType" in result) delete result.resultType;
      this.#waiting.take(Number(id))?.resolve(result);
    } else if (isJsonObject(error))
      this.#waiting
        .take(Number(id))
        ?.reject(ProtocolError.fromError(Number(error.code), String(error.message), error.data));
    return true;
  }
}
