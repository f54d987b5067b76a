import { isJSONRPCResultResponse, type JSONRPCMessage, SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import { ToolyardError } from "../domain/errors.ts";
import { LARGE_JSON_BYTES } from "../domain/large-json.ts";
import { exactMessage, parseLargeMessage, withLargeIds } from "../domain/messages.ts";
import { MESSAGE_MAX_BYTES } from "../domain/settings.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import type { Fetch } from "./network/outbound.ts";
import { LineSplitter } from "./line-splitter.ts";
import { localFailure, oversizedId, TOO_LARGE, TOO_LARGE_MESSAGE } from "./local-failures.ts";

const HELD = "toolyard/held";
/** The SDK delivers a message at once, unless its request was dropped meanwhile. */
const HELD_MS = 60_000;
/** A shorter answer is parsed again by the SDK, which costs less than a stand-in. */
const PARSED_ONCE_BYTES = 4096;
/** JSON that answers no request. */
const FOREIGN = Symbol();
const DATA = "data:";
const LINE_FEED = Buffer.from("\n");

/**
 * Reads HTTP answers ahead of the SDK's transports, which have no size limit, round numbers and parse in one go.
 * Where that matters they are given a stand-in, and `restore` puts the message back in its place.
 */
export class HttpMessages {
  readonly #held = new Map<unknown, { message: JsonObject; expiry: NodeJS.Timeout }>();
  #lastNumber = 0;

  read(fetch: Fetch): Fetch {
    return async (url, init) => {
      const response = await fetch(
        url,
        typeof init?.body === "string" ? { ...init, body: withLargeIds(init.body) } : init,
      );
      const { ok, status, statusText, headers, body } = response;
      if (!body || (status >= 300 && status < 400)) return response;
      const isStream = ok && headers.get("content-type")?.toLowerCase().startsWith("text/event-stream");
      // The SDK takes this one answer past every handler, so nothing could restore it.
      const isProbe = new Headers(init?.headers).get("mcp-method") === "server/discover";
      return new Response(body.pipeThrough(isStream && !isProbe ? this.#events() : this.#body(ok && !isProbe)), {
        status,
        statusText,
        headers: [...headers],
      });
    };
  }

  /** Call it first in `onmessage`. It works in place, since the SDK hands the same object to each handler. */
  restore(standIn: JSONRPCMessage): void {
    const number = "result" in standIn ? standIn.result[HELD] : "method" in standIn && standIn.params?.[HELD];
    const held = this.#held.get(number);
    if (!held) return;
    this.#held.delete(number);
    clearTimeout(held.expiry);
    for (const key of Object.keys(standIn)) Reflect.deleteProperty(standIn, key);
    Object.assign(standIn, held.message);
  }

  #body(holdsMessages: boolean): TransformStream<Uint8Array, Uint8Array> {
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    return new TransformStream({
      transform(chunk) {
        if ((bytes += chunk.length) > MESSAGE_MAX_BYTES) throw tooLarge();
        chunks.push(chunk);
      },
      flush: async (output) => {
        const body = Buffer.concat(chunks);
        const parsed = holdsMessages ? await readAhead(body) : undefined;
        // The SDK would only list how it differs from a message. It is often an API's refusal, with the reason.
        if (parsed === FOREIGN) throw new SdkError(SdkErrorCode.ClientHttpUnexpectedContent, body.toString().trim());
        output.enqueue(this.#standIn(parsed) ?? body);
      },
    });
  }

  /** An oversized event becomes an error for its request, so that the stream serves on. */
  #events(): TransformStream<Uint8Array, Uint8Array> {
    const arrived: Buffer[] = [];
    let data: Buffer[] = [];
    let dataBytes = 0;
    const lines = new LineSplitter(MESSAGE_MAX_BYTES, {
      onLine: (line) => arrived.push(line),
      onOversize({ head, tail }) {
        const id = oversizedId({ head: head.replace(DATA, ""), tail }, "answer");
        if (id !== undefined)
          arrived.push(Buffer.from(DATA + JSON.stringify(localFailure(id, TOO_LARGE))), Buffer.alloc(0));
      },
    });
    return new TransformStream({
      transform: async (chunk, output) => {
        lines.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
        for (const line of arrived.splice(0)) {
          if (line.toString("latin1", 0, DATA.length) === DATA) {
            if ((dataBytes += line.length) > MESSAGE_MAX_BYTES + 1024) throw tooLarge();
            data.push(line);
            continue;
          }
          const endsEvent = line.length === 0 || (line.length === 1 && line[0] === 0x0d);
          const passed = endsEvent ? [...(await this.#eventLines(data)), line] : [line];
          if (endsEvent) [data, dataBytes] = [[], 0];
          output.enqueue(Buffer.concat(passed.flatMap((part) => [part, LINE_FEED])));
        }
      },
    });
  }

  async #eventLines(data: Buffer[]): Promise<Buffer[]> {
    const parts = data.flatMap((line) => [LINE_FEED, line.subarray(DATA.length)]).slice(1);
    const standIn = this.#standIn(await readAhead(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts)));
    return standIn ? [Buffer.concat([Buffer.from(DATA), standIn])] : data;
  }

  #standIn(parsed: unknown): Buffer | undefined {
    const messages = [parsed].flat();
    if (!messages.every(isJsonObject)) return undefined;
    const standIns = messages.map((message) => {
      const number = ++this.#lastNumber;
      this.#held.set(number, { message, expiry: setTimeout(() => this.#held.delete(number), HELD_MS).unref() });
      const body = { [HELD]: number };
      return { jsonrpc: "2.0", ...("method" in message ? { method: HELD, params: body } : { id: 0, result: body }) };
    });
    return Buffer.from(JSON.stringify(Array.isArray(parsed) ? standIns : standIns[0]));
  }
}

/** Nothing where the SDK's own reading is right and cheap, or where it must say what is wrong. */
async function readAhead(bytes: Buffer): Promise<unknown> {
  try {
    if (bytes.length >= LARGE_JSON_BYTES) return await parseLargeMessage(bytes);
    const json = bytes.toString();
    const plain: unknown = JSON.parse(json);
    if (isJsonObject(plain) && (plain.jsonrpc !== "2.0" || plain.id === null)) return FOREIGN;
    const exact = exactMessage(json, plain);
    const isWorthHolding = bytes.length >= PARSED_ONCE_BYTES && isJSONRPCResultResponse(plain);
    return exact !== plain || isWorthHolding ? exact : undefined;
  } catch {
    return undefined;
  }
}

function tooLarge(): ToolyardError {
  return new ToolyardError("limit_exceeded", `The server ${TOO_LARGE_MESSAGE}`);
}
