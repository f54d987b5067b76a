import type { Duplex } from "node:stream";
import { CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY } from "@modelcontextprotocol/server";
import { InFlight } from "../domain/in-flight.ts";
import type { Caller } from "../domain/people.ts";
import { FRAME, type FrameVerb } from "../domain/stdio-frames.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import { asLine } from "../upstream/line-splitter.ts";
import type { RequestId } from "../domain/rpc-error.ts";
import { asRpcError, type Endpoint, invalidRequest, objectAt, parseRequest } from "./client-request.ts";
import { ClientSession } from "./client-session.ts";
import type { Channel } from "./reply.ts";
import { isRequest, newSession, type RpcRequest, type StatefulProtocol } from "./stateful.ts";
import { type StatelessProtocol, statelessRevision } from "./stateless.ts";

const UNREAD_MAX_BYTES = 128 * 1024 * 1024;

export interface StdioSessionParts {
  id: string;
  socket: Duplex;
  endpoint: Endpoint;
  stateful: StatefulProtocol;
  stateless: StatelessProtocol;
  /** The first line is a handshake that the client has had its answer to. */
  resumes: boolean;
  /** The caller as they are now. It throws when they may not make another request. */
  admit(): Caller;
}

export function frame(verb: FrameVerb, number = 0, text = ""): string {
  return asLine(`${verb} ${number} ${text}`);
}

/** One running `toolyard stdio`, in whichever revision its client speaks. */
export class StdioSession {
  readonly #parts: StdioSessionParts;
  readonly #serving = new Set<Promise<void>>();
  /** What cancels each open 2026-07-28 request. */
  readonly #cancels = new InFlight<RequestId, () => void>();
  #handshake: { session: ClientSession; detach(): void } | undefined;
  #linesRead = 0;
  #isLeaving = false;

  constructor(parts: StdioSessionParts) {
    this.#parts = parts;
  }

  receive(line: string): void {
    if (this.#isLeaving) return;
    const number = ++this.#linesRead;
    let message: unknown;
    try {
      if (line.trim() === "") return void this.write(FRAME.done, number);
      message = parseRequest(line.trimStart());
      if (!isJsonObject(message)) throw invalidRequest("Send one JSON-RPC message a line.");
      if (isRequest(message)) {
        const serving = this.#serve(message, number);
        this.#serving.add(serving);
        return void serving.then(() => this.#serving.delete(serving));
      }
      this.#accept(message);
      this.write(FRAME.done, number);
    } catch (error) {
      this.write(FRAME.done, number, asRpcError(error).json(isRequest(message) ? message.id : null));
    }
  }

  /** False when the relay has gone. */
  write(verb: FrameVerb, number?: number, text?: string): boolean {
    const { socket } = this.#parts;
    if (socket.writableLength > UNREAD_MAX_BYTES) socket.destroy();
    if (!socket.writable) return false;
    socket.write(frame(verb, number, text));
    return true;
  }

  /** Reads no more, so that the relay can take the rest elsewhere. What was read is answered first. */
  async leave(): Promise<void> {
    this.#isLeaving = true;
    this.write(FRAME.left, this.#linesRead);
    await Promise.all(this.#serving);
    this.#parts.socket.end();
  }

  /** Cancels whatever the client still had open. */
  close(): void {
    this.#isLeaving = true;
    for (const cancel of this.#cancels.values()) cancel();
    this.#endHandshake();
  }

  #accept(message: JsonObject): void {
    if (message.method === "notifications/cancelled")
      this.#cancels.get(objectAt(message, "params").requestId as RequestId)?.();
    this.#parts.stateful.accept({ session: this.#handshake?.session }, message);
  }

  #serve(request: RpcRequest, number: number): Promise<void> {
    const { endpoint, stateful, resumes } = this.#parts;
    const caller = this.#parts.admit();
    if (caller.agent) caller.agent.hasRoots = this.#hasRoots(request);
    const channel: Channel = {
      send: (json) => this.write(FRAME.send, 0, json),
      end: (json) => void this.write(FRAME.done, number, json),
    };
    if (request.jsonrpc !== "2.0") throw invalidRequest("That is not a JSON-RPC message.");
    const claimed = objectAt(request.params, "_meta")[PROTOCOL_VERSION_META_KEY];
    const revision = claimed === undefined ? undefined : statelessRevision(request, String(claimed), request.method);
    if (revision !== undefined) return this.#serveStateless(caller, revision, request, number, channel);
    if (request.method !== "initialize")
      return stateful.serve({ caller, endpoint, session: this.#handshake?.session }, request, channel);

    const session = this.#shakeHands(caller, request, channel);
    this.write(FRAME.keep, number);
    if (!resumes || number > 1) return stateful.serve({ caller, endpoint, session }, request, channel);
    session.notify("notifications/tools/list_changed");
    return stateful.serve({ caller, endpoint, session }, request, { ...channel, end: () => channel.end() });
  }

  #hasRoots({ method, params }: RpcRequest): boolean {
    const declared =
      method === "initialize"
        ? objectAt(params, "capabilities")
        : (this.#handshake?.session.state.capabilities ??
          objectAt(objectAt(params, "_meta"), CLIENT_CAPABILITIES_META_KEY));
    return declared.roots !== undefined;
  }

  #shakeHands(caller: Caller, initialize: RpcRequest, { send }: Channel): ClientSession {
    const { id, endpoint, stateful } = this.#parts;
    this.#endHandshake();
    const session = new ClientSession(id, newSession(id, initialize, caller));
    this.#handshake = { session, detach: stateful.attachStream({ caller, endpoint, session }, { send, end() {} }) };
    return session;
  }

  #endHandshake(): void {
    this.#handshake?.detach();
    this.#handshake?.session.close();
    this.#handshake = undefined;
  }

  async #serveStateless(
    caller: Caller,
    revision: string,
    request: RpcRequest,
    number: number,
    channel: Channel,
  ): Promise<void> {
    const { id, method } = request;
    const { stateless, endpoint, id: address } = this.#parts;
    const over = Promise.withResolvers<"answered" | "cancelled">();
    const finish = (how: "answered" | "cancelled", json?: string): void => {
      if (this.#cancels.get(id) === cancel) this.#cancels.take(id);
      if (isOpen) channel.end(json);
      isOpen = false;
      over.resolve(how);
    };
    const cancel = (): void => finish("cancelled");
    let isOpen = true;
    this.#cancels.set(id, cancel);
    if (method === "subscriptions/listen") this.write(FRAME.endless, number);
    await stateless.serve({ caller, endpoint }, revision, request, {
      channel: { send: (json) => isOpen && channel.send(json), end: (json) => finish("answered", json) },
      address,
      over: over.promise,
    });
  }
}
