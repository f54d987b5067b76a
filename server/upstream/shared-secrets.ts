import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { LRUCache } from "lru-cache";
import { isExactNumber } from "../domain/json.ts";
import { withParts } from "../domain/masker.ts";
import { SecretSet, withoutSecrets } from "../domain/secret-set.ts";
import { isPlainWord } from "../domain/secrets.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import type { OutputLog } from "./stdio-transport.ts";

const HANDLES_MAX_CHARS = 4 * 1024 * 1024;
/** Fields whose values give a message or a schema its shape, as every field's name does. */
const SHAPING_FIELD = /^(?:name|type|required|role|mimeType|format|level|resultType|method|mode|\$ref|\$schema)$/;

/**
 * The secrets that a project's server holds and its callers may not read. They are masked in all that it sends or
 * prints, before any other part of Toolyard sees it.
 */
export class SharedSecrets {
  readonly #all = [new SecretSet()] as const;
  /** A password such as "postgres" must not rename a tool or a field, by which rules and calls go. */
  readonly #unlikeWords = [new SecretSet()] as const;
  /** The URIs, cursors and states that a client will send back, by the masked form that it got. */
  readonly #handles = new LRUCache<string, string>({
    maxSize: HANDLES_MAX_CHARS,
    sizeCalculation: ({ length }) => length,
  });
  #hasNumber = false;

  add(...secrets: string[]): void {
    for (const secret of secrets.flatMap(withParts)) {
      this.#all[0].add(secret);
      if (!isPlainWord(secret)) this.#unlikeWords[0].add(secret);
      this.#hasNumber ||= /^[\d.]+$/.test(secret);
    }
  }

  isIn(text: string): boolean {
    return this.#mask(text) !== text;
  }

  /** Without any secret, nothing is wrapped. */
  transport(log: OutputLog, newTransport: (log: OutputLog) => Transport): Transport {
    if (this.#all[0].isEmpty) return newTransport(log);
    return this.#guard(newTransport((stream, line) => log(stream, this.#mask(line))));
  }

  #mask(text: string): string {
    return withoutSecrets(text, this.#all);
  }

  /** Whoever sets `onmessage`, before or after, gets masked messages. The SDK replaces it while it probes a server. */
  #guard(transport: Transport): Transport {
    // The transport's own handler comes first, since it may have yet to fill the message in.
    const own = transport.onmessage;
    const seen = new WeakSet<JSONRPCMessage>();
    const masking = (handler: Transport["onmessage"]): Transport["onmessage"] =>
      handler &&
      ((message, extra) => {
        // Handlers are chained, so each message comes by more than once.
        if (!seen.has(message)) {
          seen.add(message);
          own?.(message, extra);
          this.#maskMessage(message);
        }
        handler(message, extra);
      });
    let onmessage = masking(() => {});
    const [start, send] = [transport.start.bind(transport), transport.send.bind(transport)];
    const masked = (error: unknown): Promise<never> => Promise.reject(this.#maskError(error));
    transport.start = () => start().catch(masked);
    transport.send = (message, options) => send(this.#withHandles(message), options).catch(masked);
    return Object.defineProperty(transport, "onmessage", {
      get: () => onmessage,
      set: (handler: Transport["onmessage"]) => void (onmessage = masking(handler)),
    });
  }

  #maskMessage(message: JSONRPCMessage): void {
    const { result, params, error } = message as JsonObject;
    if (isJsonObject(result)) {
      const uris = Array.isArray(result.resources) ? result.resources.filter(isJsonObject).map(({ uri }) => uri) : [];
      for (const handle of [result.nextCursor, result.requestState, ...uris]) {
        const masked = typeof handle === "string" ? this.#mask(handle) : handle;
        if (masked !== handle) this.#handles.set(masked as string, handle as string);
      }
    }
    this.#maskInPlace([result, params, error]);
  }

  #withHandles(message: JSONRPCMessage): JSONRPCMessage {
    if (this.#handles.size === 0 || !("params" in message) || !message.params) return message;
    const params: JsonObject = { ...message.params };
    for (const field of ["uri", "cursor", "requestState"]) {
      const original = typeof params[field] === "string" ? this.#handles.get(params[field]) : undefined;
      if (original !== undefined) params[field] = original;
    }
    return { ...message, params };
  }

  /** An HTTP error quotes the body of the answer. */
  #maskError(error: unknown): unknown {
    for (let cause = error; cause instanceof Error; cause = cause.cause) {
      const message = this.#mask(cause.message);
      if (message !== cause.message) Object.defineProperty(cause, "message", { value: message });
      if ("data" in cause) this.#maskInPlace([cause.data]);
    }
    return error;
  }

  /** Without recursion, since a server chooses how deep its values nest. */
  #maskInPlace(root: unknown[]): void {
    const open: [holder: object, field: string][] = [[root, ""]];
    for (let next; (next = open.pop());) {
      const [holder, field] = next as [JsonObject, string];
      const isList = Array.isArray(holder);
      for (const key of isList ? holder.keys() : Object.keys(holder)) {
        const name = isList ? field : (key as string);
        const value = holder[key];
        if (typeof value === "string" || (this.#hasNumber && (typeof value === "number" || isExactNumber(value)))) {
          const text = String(value);
          const masked = this.#mask(text);
          if (masked !== text)
            holder[key] = SHAPING_FIELD.test(name) ? withoutSecrets(text, this.#unlikeWords) : masked;
        } else if (Array.isArray(value) || isJsonObject(value)) open.push([value, name]);
        const maskedName = isList ? name : withoutSecrets(name, this.#unlikeWords);
        if (maskedName === name) continue;
        holder[maskedName] = holder[key];
        delete holder[key];
      }
    }
  }
}
