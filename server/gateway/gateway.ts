import type { IncomingMessage, ServerResponse } from "node:http";
import { PROTOCOL_VERSION_META_KEY } from "@modelcontextprotocol/server";
import { ToolyardError } from "../domain/errors.ts";
import { MACHINE_HEADER, MACHINE_QUERY } from "../domain/machine-frames.ts";
import type { Caller } from "../domain/people.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import { MODERN_PROTOCOL } from "../domain/server-entry.ts";
import { MESSAGE_MAX_BYTES } from "../domain/settings.ts";
import { BRIDGE_HEADER } from "../domain/stdio-frames.ts";
import { INTERNAL_ERROR, RpcError } from "../domain/rpc-error.ts";
import { type Endpoint, invalidRequest, objectAt, parseRequest } from "./client-request.ts";
import { ClientFolders } from "./client-folders.ts";
import type { ClientSession } from "./client-session.ts";
import { ClientSessions } from "./client-sessions.ts";
import { LegacySse } from "./legacy-sse.ts";
import { ListWatchers } from "./list-watchers.ts";
import { type MachineChannelParts, serveMachineChannel } from "./machine-channel.ts";
import { Reply, sendJson } from "./reply.ts";
import { type EndpointParts, ScopeEndpoint } from "./scope-endpoint.ts";
import { ServerEndpoint } from "./server-endpoint.ts";
import { HANDSHAKE_VERSIONS, isRequest, newSession, type Sender, StatefulProtocol } from "./stateful.ts";
import { StatelessProtocol, statelessRevision } from "./stateless.ts";
import { bridgeSession, StdioSessions } from "./stdio-sessions.ts";
import { UnreadAnswers } from "./unread-answers.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";

const ROUTE = /^\/mcp(?:\/projects\/([^/?]+))?(?:\/servers\/([^/?]+))?(\/sse)?\/?(?:\?(.*))?$/;
const BATCH_MAX_MESSAGES = 100;
const REFUSAL_STATUS: Partial<Record<ToolyardError["code"], number>> = {
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  limit_exceeded: 429,
  invalid_input: 400,
};

export interface GatewayParts
  extends
    EndpointParts,
    MachineChannelParts,
    ToolsParts<"settings" | "store" | "connections" | "guardrails" | "scopes" | "log"> {
  /** Checks the request's bearer credential, and that it reaches the scope and server of the URL. */
  admit(request: IncomingMessage, slug: string | undefined, server: string | undefined): Caller;
  /** The `WWW-Authenticate` header of a 401. */
  challenge(request: IncomingMessage): string;
}

/** The MCP endpoint: Streamable HTTP with and without sessions, legacy SSE, and `toolyard stdio`. */
export class Gateway {
  readonly sessions: ClientSessions;
  readonly stdio: StdioSessions;
  /** Takes what the person at the terminal should know. */
  tellOwner: ((text: string) => void) | undefined;
  readonly #parts: GatewayParts;
  readonly #scopeEndpoint: ScopeEndpoint;
  readonly #serverEndpoint: ServerEndpoint;
  readonly #stateful: StatefulProtocol;
  readonly #stateless: StatelessProtocol;
  readonly #legacySse: LegacySse;
  readonly #unread: UnreadAnswers;
  readonly #folders: ClientFolders;

  constructor(parts: GatewayParts) {
    const watchers = new ListWatchers(parts);
    this.#parts = parts;
    this.sessions = new ClientSessions(parts.store, parts.log);
    this.#scopeEndpoint = new ScopeEndpoint(parts);
    this.#serverEndpoint = new ServerEndpoint(parts);
    this.#stateful = new StatefulProtocol({ ...parts, watchers });
    this.#stateless = new StatelessProtocol({ ...parts, watchers });
    this.#legacySse = new LegacySse(this.#stateful, parts.connections.sessions);
    this.#unread = new UnreadAnswers(parts.log);
    this.#folders = new ClientFolders({ ...parts, tellOwner: (text) => this.tellOwner?.(text) });
    this.stdio = new StdioSessions({
      ...parts,
      stateful: this.#stateful,
      stateless: this.#stateless,
      endpointFor: (server) => this.#endpointFor(server),
    });
  }

  /** Never rejects. */
  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    let body: unknown;
    let personId: string | undefined;
    try {
      const route = ROUTE.exec(request.url ?? "");
      if (!route)
        throw invalidRequest(
          "The gateway is at /mcp or /mcp/projects/<slug>, each optionally followed by /servers/<name>.",
          404,
        );
      const [, slug, server, sseSuffix, query] = route;
      const caller = this.#parts.admit(request, slug, server);
      personId = caller.person.id;
      const binding = `${caller.person.id} ${caller.key?.id} ${slug ?? OWN_SCOPE} ${server}`;
      const sender: Sender = { caller, endpoint: this.#endpointFor(server) };
      const sessionId = request.headers["mcp-session-id"];
      const bridge = request.headers[BRIDGE_HEADER];
      if (typeof bridge === "string") {
        const id = bridgeSession(caller, bridge);
        if (request.method === "DELETE" && sessionId === undefined) return await this.#endProcesses(id, response);
        sender.caller = { ...caller, session: id, machine: request.headers[MACHINE_HEADER] ? id : undefined };
      }
      if (query === MACHINE_QUERY) return await serveMachineChannel(this.#parts, sender.caller, request, response);
      if (request.method === "GET") this.#parts.activity.assertRoom(caller);
      if (request.method !== "POST") {
        const opensLegacyStream =
          request.method === "GET" &&
          sessionId === undefined &&
          (sseSuffix || !request.headers["mcp-protocol-version"]) &&
          request.headers.accept?.includes("text/event-stream");
        if (opensLegacyStream)
          return await this.#legacySse.open(sender, binding, (request.url ?? "").replace(/\?.*/, ""), response);
        return await this.#streamOrEnd(sender, binding, request, response);
      }
      body = parseRequest(await readBody(request));
      if (Array.isArray(body) ? body.some(isRequest) : isRequest(body)) this.#parts.activity.assertRoom(caller);
      const legacyId = query && new URLSearchParams(query).get("sessionId");
      if (legacyId) {
        this.#legacySse.receive(sender, binding, legacyId, body);
        return void response.writeHead(202).end();
      }
      if (claimsStateless(request, body) && (await this.#postStateless(sender, body, response))) return;
      assertHandshakeVersion(request);
      if (isRequest(body) && body.method === "initialize") {
        sender.session = await this.sessions.open(newSession(binding, body, caller));
        response.setHeader("mcp-session-id", sender.session.id);
      } else if (typeof sessionId === "string") {
        sender.session = this.sessions.get(sessionId, binding) ?? (await this.#restore(sessionId, binding));
      }
      await this.#postStateful(sender, body, response);
    } catch (error) {
      this.#refuse(response, error, isRequest(body) ? body.id : null);
    } finally {
      if (personId) this.#unread.watch(personId, response);
    }
  }

  #endpointFor(server: string | undefined): Endpoint {
    return server === undefined ? this.#scopeEndpoint : this.#serverEndpoint;
  }

  async #postStateful(sender: Sender, body: unknown, response: ServerResponse): Promise<void> {
    if (isRequest(body) && body.jsonrpc === "2.0") {
      const reply = new Reply(response);
      const settling = body.method === "tools/call" && this.#folders.settle(sender, reply, response.req);
      if (settling) await settling;
      return this.#stateful.serve(sender, body, reply);
    }
    // Batches belong to 2025-03-26 alone.
    const messages: unknown[] = Array.isArray(body) ? body : [body];
    if (messages.length === 0 || messages.length > BATCH_MAX_MESSAGES)
      throw invalidRequest(`A batch holds 1 to ${BATCH_MAX_MESSAGES} messages.`, 400);
    const requests = messages.filter(isRequest).filter(({ jsonrpc }) => jsonrpc === "2.0");
    for (const message of messages) if (!requests.includes(message as never)) this.#stateful.accept(sender, message);
    if (requests.length === 0) return void response.writeHead(202).end();
    const answers: string[] = [];
    await Promise.all(
      requests.map((message) =>
        this.#stateful.serve(sender, message, { send: () => false, end: (json) => json && answers.push(json) }),
      ),
    );
    sendJson(response, 200, `[${answers.join(",")}]`);
  }

  /** False when the message turns out to belong to an earlier revision. */
  async #postStateless(sender: Sender, body: unknown, response: ServerResponse): Promise<boolean> {
    const { headers } = response.req;
    const revision = statelessRevision(body, headers["mcp-protocol-version"], headers["mcp-method"]);
    if (revision === undefined) return false;
    this.#folders.tellPerson(sender.caller);
    if (isRequest(body))
      await this.#stateless.serve(sender, revision, body, {
        channel: new Reply(response),
        address: response.req.url ?? "",
        headers,
        // In this revision, closing the response is how a client cancels.
        over: new Promise((resolve) =>
          response.once("close", () => resolve(response.writableEnded ? "answered" : "cancelled")),
        ),
      });
    else response.writeHead(202).end();
    return true;
  }

  async #streamOrEnd(
    sender: Sender,
    binding: string,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const sessionId = request.headers["mcp-session-id"];
    if (typeof sessionId !== "string" || (request.method !== "GET" && request.method !== "DELETE")) {
      response.setHeader("allow", "POST");
      throw invalidRequest("Send MCP messages to this URL with POST.", 405);
    }
    assertHandshakeVersion(request);
    const session = this.sessions.get(sessionId, binding) ?? (await this.#restore(sessionId, binding));
    if (request.method === "DELETE") {
      await this.sessions.end(session);
      return this.#endProcesses(session.id, response);
    }
    if (!/text\/event-stream|\*\/\*/.test(request.headers.accept ?? ""))
      throw invalidRequest("A stream needs Accept: text/event-stream.", 406);
    if (response.destroyed) return;
    const stream = new Reply(response);
    stream.open();
    response.once("close", this.#stateful.attachStream({ ...sender, session }, stream));
  }

  /** Answers once they are gone, so that the client's next session finds their ports and locks free. */
  async #endProcesses(session: string, response: ServerResponse): Promise<void> {
    await this.#parts.connections.sessions.end(session);
    response.writeHead(200).end();
  }

  async #restore(sessionId: string, binding: string): Promise<ClientSession> {
    const session = await this.sessions.restore(sessionId, binding);
    if (!session) throw invalidRequest("That session has ended. Send initialize to start a new one.", 404);
    // What the client listed before the restart is not known, so it is told to list again.
    session.listedTools ??= "";
    return session;
  }

  #refuse(response: ServerResponse, thrown: unknown, id: string | number | null): void {
    const status = thrown instanceof ToolyardError ? REFUSAL_STATUS[thrown.code] : undefined;
    if (!(thrown instanceof RpcError) && !status && !response.req.destroyed)
      this.#parts.log.error({ err: thrown }, "A gateway request failed");
    const error =
      thrown instanceof RpcError
        ? thrown
        : status
          ? invalidRequest((thrown as Error).message, status)
          : new RpcError(INTERNAL_ERROR, "Toolyard failed. Its log has the cause.", { status: 500 });
    if (response.headersSent) return void response.end();
    if (status === 401) response.setHeader("www-authenticate", this.#parts.challenge(response.req));
    sendJson(response, error.status, error.json(id));
  }
}

/** A cheap first look, so that the earlier revisions skip the SDK's full classification. */
function claimsStateless({ headers }: IncomingMessage, body: unknown): boolean {
  return (
    (headers["mcp-protocol-version"] ?? "") >= MODERN_PROTOCOL ||
    PROTOCOL_VERSION_META_KEY in objectAt(objectAt(body, "params"), "_meta")
  );
}

function assertHandshakeVersion({ headers }: IncomingMessage): void {
  const version = headers["mcp-protocol-version"];
  if (version === undefined || HANDSHAKE_VERSIONS.includes(version as string)) return;
  throw invalidRequest(
    `Unsupported protocol version ${String(version)}. Supported: ${[MODERN_PROTOCOL, ...HANDSHAKE_VERSIONS].join(", ")}.`,
    400,
  );
}

function readBody(request: IncomingMessage): Promise<string> {
  const tooLarge = (): RpcError =>
    invalidRequest(`The message is over the limit of ${MESSAGE_MAX_BYTES / 1024 / 1024} MiB.`, 413);
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? ""))
    throw invalidRequest("Send Content-Type: application/json.", 415);
  if (Number(request.headers["content-length"]) > MESSAGE_MAX_BYTES) throw tooLarge();
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("error", reject).on("data", (chunk: Buffer) => {
      if ((bytes += chunk.length) <= MESSAGE_MAX_BYTES) return void chunks.push(chunk);
      chunks.length = 0;
      reject(tooLarge());
    });
    request.on("end", () => resolve(Buffer.concat(chunks).toString()));
  });
}
