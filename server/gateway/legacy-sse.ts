import type { ServerResponse } from "node:http";
import type { SessionProcesses } from "../upstream/session-processes.ts";
import { ClientSession } from "./client-session.ts";
import type { Channel } from "./reply.ts";
import { introducedClient, isRequest, newSession, type Sender, type StatefulProtocol } from "./stateful.ts";
import { invalidRequest } from "./client-request.ts";

const KEEP_ALIVE_MS = 15_000;
const UNREAD_MAX_BYTES = 128 * 1024 * 1024;

/** The HTTP+SSE transport of 2024-11-05: one stream carries every answer, and the session ends with it. */
export class LegacySse {
  readonly #protocol: StatefulProtocol;
  readonly #processes: SessionProcesses;
  readonly #streams = new Map<string, { session: ClientSession; channel: Channel }>();

  constructor(protocol: StatefulProtocol, processes: SessionProcesses) {
    this.#processes = processes;
    this.#protocol = protocol;
  }

  /** `postPath` is where the client is told to send its messages. */
  async open(sender: Sender, binding: string, postPath: string, response: ServerResponse): Promise<void> {
    // Only the first generation of the SDK still has this transport.
    const { SSEServerTransport } = await import("@modelcontextprotocol/sdk/server/sse.js");
    if (response.destroyed) return;
    const transport = new SSEServerTransport(postPath, response.setHeader("x-accel-buffering", "no"));
    const session = new ClientSession(transport.sessionId, newSession(binding, {}, sender.caller));
    const write = (text: string): boolean => {
      if (response.writableLength > UNREAD_MAX_BYTES) response.destroy();
      if (response.destroyed || response.writableEnded) return false;
      response.write(text);
      return true;
    };
    const send = (json: string): boolean => write(`event: message\ndata: ${json}\n\n`);
    const detach = this.#protocol.attachStream({ ...sender, session }, { send, end: () => void transport.close() });
    const keepAlive = setInterval(() => write(": keep-alive\n\n"), KEEP_ALIVE_MS).unref();
    this.#streams.set(session.id, { session, channel: { send, end: (json) => void (json && send(json)) } });
    response.once("close", () => {
      clearInterval(keepAlive);
      this.#streams.delete(session.id);
      detach();
      session.close();
      void this.#processes.end(session.id);
    });
    await transport.start();
  }

  receive(sender: Sender, binding: string, sessionId: string, message: unknown): void {
    const stream = this.#streams.get(sessionId);
    if (stream?.session.state.binding !== binding)
      throw invalidRequest("That session has ended. Open the event stream again.", 404);
    const { session, channel } = stream;
    if (!isRequest(message)) return this.#protocol.accept({ ...sender, session }, message);
    if (message.method === "initialize") session.update(introducedClient(message, sender.caller));
    void this.#protocol.serve({ ...sender, session }, message, channel);
  }
}
