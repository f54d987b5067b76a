import { type ClientCapabilities, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/server";
import { declaresApps } from "../domain/apps.ts";
import { ToolyardError } from "../domain/errors.ts";
import type { Caller } from "../domain/people.ts";
import { PRODUCT } from "../domain/product.ts";
import { MODERN_PROTOCOL } from "../domain/server-entry.ts";
import { shorten } from "../domain/text.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import type { Ongoing } from "../team/scopes/activity.ts";
import { INVALID_PARAMS, RpcError, type RequestId } from "../domain/rpc-error.ts";
import {
  type Answer,
  answerJson,
  asRpcError,
  type ClientRequest,
  type Endpoint,
  invalidRequest,
  isLogLevel,
  objectAt,
  relaysTo,
  textParam,
} from "./client-request.ts";
import type { ClientSession, SessionState } from "./client-session.ts";
import type { ListWatchers } from "./list-watchers.ts";
import { type Channel, notificationJson } from "./reply.ts";
import type { UpstreamParts } from "../upstream/assemble-upstream.ts";

export const HANDSHAKE_VERSIONS = SUPPORTED_PROTOCOL_VERSIONS.filter((version) => version < MODERN_PROTOCOL);
const CLIENT_NAME_MAX_CHARS = 60;
/** Resources that one session or stream may subscribe to. */
export const WATCHED_MAX = 1000;

export type RpcRequest = JsonObject & { id: RequestId; method: string };
export type ProtocolParts = UpstreamParts<"activity" | "connections"> & { watchers: ListWatchers };

/** Who a message is from, and which URL it came to. */
export interface Sender {
  caller: Caller;
  endpoint: Endpoint;
  /** Absent for a client that keeps no session. */
  session?: ClientSession;
}

export function clientName(info: JsonObject, { key }: Caller): string {
  return shorten(
    typeof info.name === "string" && info.name ? info.name : (key?.label ?? "unnamed client"),
    CLIENT_NAME_MAX_CHARS,
  );
}

export function introducedClient(
  initialize: JsonObject,
  caller: Caller,
): Pick<SessionState, "client" | "capabilities" | "apps"> {
  const params = objectAt(initialize, "params");
  const declared = objectAt(params, "capabilities");
  const { elicitation, sampling, roots } = declared as ClientCapabilities;
  return {
    client: clientName(objectAt(params, "clientInfo"), caller),
    capabilities: { elicitation, sampling, roots },
    apps: declaresApps(declared) || undefined,
  };
}

export function newSession(binding: string, initialize: JsonObject, caller: Caller): SessionState {
  return { binding, userId: caller.person.id, loadedTools: [], ...introducedClient(initialize, caller) };
}

export function isRequest(message: unknown): message is RpcRequest {
  return (
    isJsonObject(message) &&
    typeof message.method === "string" &&
    (typeof message.id === "string" || typeof message.id === "number")
  );
}

/** The revisions up to 2025-11-25, over any transport: a handshake, and questions sent to the client as requests. */
export class StatefulProtocol {
  readonly #parts: ProtocolParts;

  constructor(parts: ProtocolParts) {
    this.#parts = parts;
  }

  /** Takes a notification, or the answer to one of our questions. Throws for anything else. */
  accept({ session }: Pick<Sender, "session">, message: unknown): void {
    if (
      !isJsonObject(message) ||
      message.jsonrpc !== "2.0" ||
      !(typeof message.method === "string" ? !("id" in message) : "result" in message || "error" in message)
    ) {
      throw invalidRequest("That is not a JSON-RPC message.", 400);
    }
    if (message.method === "notifications/cancelled")
      session?.running.get(objectAt(message, "params").requestId as RequestId)?.abort();
    else if (!message.method)
      session?.answered(
        message.id as RequestId,
        isJsonObject(message.result) ? message.result : undefined,
        message.error,
      );
  }

  /** Never rejects. A dropped connection does not cancel the request; only the client's word does. */
  async serve(sender: Sender, message: RpcRequest, channel: Channel): Promise<void> {
    const { endpoint, session } = sender;
    const caller = this.#callerOf(sender);
    const { id, method } = message;
    const params = objectAt(message, "params");
    const abort = new AbortController();
    const { signal } = abort;
    const notify: ClientRequest["notify"] = (name, body) =>
      void (channel.send(notificationJson(name, body)) || session?.notify(name, body));
    const request: ClientRequest = {
      caller,
      client: session?.state.client ?? clientName({}, caller),
      method,
      params,
      modern: false,
      session,
      notify,
      context: {
        signal,
        client: session && {
          capabilities: session.state.capabilities,
          ask: (question, withdrawn) =>
            session.ask(question, channel, withdrawn ? AbortSignal.any([signal, withdrawn]) : signal),
        },
        ...relaysTo(notify, params, session?.state.logLevel ?? "debug"),
      },
    };
    const ongoing: Ongoing = { caller, kind: "request", end: (reason) => abort.abort(reason) };
    const cancelledByClient = (): boolean => signal.aborted && !(signal.reason instanceof ToolyardError);
    this.#parts.activity.add(ongoing);
    session?.running.set(id, abort);
    try {
      const json = await answerJson(id, await this.#answer(endpoint, request));
      channel.end(cancelledByClient() ? undefined : json);
    } catch (error) {
      channel.end(cancelledByClient() ? undefined : asRpcError(error).json(id));
    } finally {
      session?.running.take(id);
      this.#parts.activity.remove(ongoing);
    }
  }

  /** Makes a channel the session's stream, in place of any earlier one. Returns the function to call when it closes. */
  attachStream(sender: Required<Sender>, stream: Channel): () => void {
    const { endpoint, session } = sender;
    const caller = this.#callerOf(sender);
    session.stream?.end();
    session.stream = stream;
    const ongoing: Ongoing = { caller, kind: "stream", end: () => stream.end() };
    const stopWatching = this.#parts.watchers.add({
      caller,
      notify: (kind) =>
        (kind !== "resources" || caller.server !== undefined) && session.notify(`notifications/${kind}/list_changed`),
      toolsChanged() {
        const told = session.listedTools;
        // A client that has not listed here may have done so on another replica, so the next change is told anyway.
        session.listedTools = endpoint.toolList(caller, session);
        return told !== undefined && told !== session.listedTools;
      },
    });
    this.#parts.activity.add(ongoing);
    return () => {
      stopWatching();
      this.#parts.activity.remove(ongoing);
      if (session.stream !== stream) return;
      session.stream = undefined;
      this.#parts.connections.sessions.mayHaveLeft(session.id, () => session.running.size > 0);
    };
  }

  #callerOf({ caller, session }: Sender): Caller {
    if (!session) return caller;
    this.#parts.connections.sessions.isPresent(session.id);
    return { ...caller, session: session.id, apps: session.state.apps, clientFolder: session.folder };
  }

  #answer(endpoint: Endpoint, request: ClientRequest): Promise<Answer> | Answer {
    const { caller, method, params, session } = request;
    switch (method) {
      case "initialize": {
        const protocolVersion =
          HANDSHAKE_VERSIONS.find((version) => version === params.protocolVersion) ?? HANDSHAKE_VERSIONS[0];
        return endpoint
          .introduce(caller)
          .then((introduction) => ({ protocolVersion, serverInfo: PRODUCT, ...introduction }));
      }
      case "ping":
        return {};
      case "logging/setLevel":
        if (!isLogLevel(params.level))
          throw new RpcError(INVALID_PARAMS, 'Invalid params: "level" must be a log level, such as info.');
        session?.update({ logLevel: params.level });
        return endpoint.answer(request);
      case "resources/subscribe":
        return this.#watch(endpoint, request, textParam(params, "uri"));
      case "resources/unsubscribe":
        session?.unwatch(textParam(params, "uri"));
        return {};
      default:
        return endpoint.answer(request);
    }
  }

  async #watch(endpoint: Endpoint, request: ClientRequest, uri: string): Promise<Answer> {
    const { session } = request;
    if (!session)
      throw invalidRequest("A subscription needs a session. Send initialize first, and then its Mcp-Session-Id.");
    if (session.watched.size >= WATCHED_MAX)
      throw invalidRequest(`A session can subscribe to at most ${WATCHED_MAX} resources.`);
    const watching =
      session.watched.get(uri) ??
      endpoint.watchResource(request, uri, () => session.notify("notifications/resources/updated", { uri }));
    session.watched.set(uri, watching);
    await watching.catch((error: unknown) => (session.watched.delete(uri), Promise.reject(error)));
    return {};
  }
}
