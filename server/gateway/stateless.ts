import type { IncomingHttpHeaders } from "node:http";
import {
  classifyInboundRequest,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  SERVER_INFO_META_KEY,
  SUBSCRIPTION_ID_META_KEY,
} from "@modelcontextprotocol/server";
import { declaresApps } from "../domain/apps.ts";
import { PRODUCT } from "../domain/product.ts";
import { MODERN_PROTOCOL } from "../domain/server-entry.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import type { Ongoing } from "../team/scopes/activity.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND, MISSING_CAPABILITY, RpcError } from "../domain/rpc-error.ts";
import {
  asRpcError,
  type Answer,
  answerJson,
  type ClientRequest,
  methodNotFound,
  objectAt,
  relaysTo,
  resultJson,
} from "./client-request.ts";
import { HeldRequest, HeldRequests } from "./held-requests.ts";
import { type Channel, notificationJson } from "./reply.ts";
import { clientName, type ProtocolParts, type RpcRequest, type Sender, WATCHED_MAX } from "./stateful.ts";
import { checkHeaders } from "./stateless-headers.ts";

const CACHEABLE = new Set([
  "server/discover",
  "tools/list",
  "prompts/list",
  "resources/list",
  "resources/templates/list",
  "resources/read",
]);
const REMOVED = new Set(["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"]);
const OLD_RESOURCE_NOT_FOUND = -32002;

type Message = Pick<RpcRequest, "id" | "method"> & { params: JsonObject };

/** One request's way back to its client. */
interface Exchange {
  channel: Channel;
  /** Where the request was sent. A later round of it must come to the same place. */
  address: string;
  /** Absent on standard input. */
  headers?: IncomingHttpHeaders;
  over: Promise<"answered" | "cancelled">;
}

/** Undefined for a message of a revision that has a handshake. `version` and `method` are what its headers claim. */
export function statelessRevision(body: unknown, version: unknown, method: unknown): string | undefined {
  const claims = {
    protocolVersionHeader: version as string | undefined,
    mcpMethodHeader: method as string | undefined,
  };
  const route = classifyInboundRequest({ httpMethod: "POST", ...claims, body });
  if (route.kind === "reject")
    throw new RpcError(route.code, route.message, { status: route.httpStatus, data: route.data });
  return route.kind === "legacy" ? undefined : (route.classification.revision ?? "unknown");
}

/** Revision 2026-07-28: no handshake and no session. Each request says who the client is and what it can do. */
export class StatelessProtocol {
  readonly #parts: ProtocolParts;
  readonly #held = new HeldRequests();

  constructor(parts: ProtocolParts) {
    this.#parts = parts;
  }

  /** Never rejects. The envelope in `params._meta` has been validated. */
  async serve(sender: Sender, revision: string, request: RpcRequest, exchange: Exchange): Promise<void> {
    const message = { ...request, params: objectAt(request, "params") };
    const { id, method, params } = message;
    const { channel: reply } = exchange;
    if (declaresApps(objectAt(params._meta, CLIENT_CAPABILITIES_META_KEY)))
      sender = { ...sender, caller: { ...sender.caller, apps: true } };
    try {
      const tool =
        method === "tools/call" ? sender.endpoint.declaredTool(sender.caller, String(params.name)) : undefined;
      const headers = checkHeaders(exchange.headers, revision, method, params, tool);
      if (REMOVED.has(method)) throw methodNotFound(method);
      if (method === "subscriptions/listen") return await this.#listen(sender, message, exchange);
      const answer =
        method === "server/discover"
          ? { supportedVersions: [MODERN_PROTOCOL], ...(await sender.endpoint.introduce(sender.caller)) }
          : await this.#round(sender, message, headers, exchange);
      reply.end(await answerJson(id, stamped(method, answer)));
    } catch (thrown) {
      const { code, message: text, data, status } = asRpcError(thrown);
      const error = new RpcError(code === OLD_RESOURCE_NOT_FOUND ? INVALID_PARAMS : code, text, { data });
      reply.end(error.json(id), code === METHOD_NOT_FOUND ? 404 : code === MISSING_CAPABILITY ? 400 : status);
    }
  }

  async #round(
    sender: Sender,
    message: Message,
    headers: Record<string, string>,
    { channel: reply, address, over }: Exchange,
  ): Promise<Answer> {
    const { caller } = sender;
    const { method, params } = message;
    const binding = (): string =>
      JSON.stringify([caller.person.id, caller.key?.id, address, method, params.name ?? params.uri]);
    if (params.inputResponses !== undefined && !isJsonObject(params.inputResponses))
      throw new RpcError(INVALID_PARAMS, 'Invalid params: "inputResponses" must be an object.');
    const resumed = this.#held.take(params.requestState, binding);
    const held = resumed ?? this.#start(sender, message, headers, reply);
    held.channel = reply;
    resumed?.give(objectAt(params, "inputResponses"));
    void over.then((how) => how === "cancelled" && held.abort.abort());
    const next = await held.next();
    return "answer" in next
      ? next.answer
      : { resultType: "input_required", ...next, requestState: this.#held.hold(held, binding()) };
  }

  #start(
    { caller, endpoint }: Sender,
    { method, params }: Message,
    headers: Record<string, string>,
    reply: Channel,
  ): HeldRequest {
    const held = new HeldRequest(reply);
    const meta = objectAt(params, "_meta");
    const notify: ClientRequest["notify"] = (name, body) => void held.channel.send(notificationJson(name, body));
    const context: ClientRequest["context"] = {
      signal: held.abort.signal,
      client: { capabilities: objectAt(meta, CLIENT_CAPABILITIES_META_KEY), ask: held.ask.bind(held) },
      relay: {
        inputResponses: params.inputResponses as JsonObject | undefined,
        requestState: params.requestState as string | undefined,
      },
      headers,
      ...relaysTo(notify, params, meta[LOG_LEVEL_META_KEY]),
    };
    const ongoing: Ongoing = { caller, kind: "request", end: (reason) => held.abort.abort(reason) };
    const client = clientName(objectAt(meta, CLIENT_INFO_META_KEY), caller);
    this.#parts.activity.add(ongoing);
    held.work = endpoint
      .answer({ caller, client, method, params, modern: true, context, notify })
      .finally(() => this.#parts.activity.remove(ongoing));
    return held;
  }

  async #listen(
    { caller, endpoint }: Sender,
    { id, params }: Message,
    { channel: reply, over: closed }: Exchange,
  ): Promise<void> {
    const wanted = params.notifications;
    const uris = isJsonObject(wanted) ? (wanted.resourceSubscriptions ?? []) : undefined;
    if (!isJsonObject(wanted) || !Array.isArray(uris) || uris.length > WATCHED_MAX) {
      throw new RpcError(
        INVALID_PARAMS,
        `Invalid params: "notifications" must be a filter, with at most ${WATCHED_MAX} resources.`,
      );
    }
    const { capabilities } = await endpoint.introduce(caller);
    const _meta = { [SUBSCRIPTION_ID_META_KEY]: id };
    const notify = (method: string, body?: JsonObject): void =>
      void reply.send(notificationJson(method, { ...body, _meta }));
    const kinds = (["tools", "prompts", "resources"] as const).filter(
      (kind) => wanted[`${kind}ListChanged`] === true && capabilities[kind]?.listChanged,
    );
    const resourceSubscriptions = capabilities.resources?.subscribe ? uris.map(String) : [];
    const honoured = {
      ...Object.fromEntries(kinds.map((kind) => [`${kind}ListChanged`, true])),
      ...(resourceSubscriptions.length > 0 && { resourceSubscriptions }),
    };
    notify("notifications/subscriptions/acknowledged", { notifications: honoured });

    let told = endpoint.toolList(caller);
    const stopWatching = this.#parts.watchers.add({
      caller,
      toolsChanged: () => told !== (told = endpoint.toolList(caller)),
      notify: (kind) => kinds.includes(kind) && notify(`notifications/${kind}/list_changed`),
    });
    const ongoing: Ongoing = {
      caller,
      kind: "stream",
      end: () => reply.end(resultJson(id, stamped("subscriptions/listen", { _meta }))),
    };
    this.#parts.activity.add(ongoing);
    const over = new AbortController();
    const client = clientName(objectAt(objectAt(params, "_meta"), CLIENT_INFO_META_KEY), caller);
    const requester = { caller, client, context: { signal: over.signal } };
    const watching = Promise.allSettled(
      resourceSubscriptions.map((uri) =>
        endpoint.watchResource(requester, uri, () => notify("notifications/resources/updated", { uri })),
      ),
    );
    await closed;
    over.abort();
    stopWatching();
    this.#parts.activity.remove(ongoing);
    for (const watch of await watching) if (watch.status === "fulfilled") watch.value();
  }
}

/** Adds what this revision wants on every result. What a caller sees depends on their credential, so it is never public. */
function stamped(method: string, answer: Answer): Answer {
  if (typeof answer === "string") return `${JSON.stringify(stamped(method, {})).slice(0, -1)},${answer.slice(1)}`;
  const result: JsonObject = {
    resultType: "complete",
    ...answer,
    _meta: { ...objectAt(answer, "_meta"), [SERVER_INFO_META_KEY]: PRODUCT },
  };
  return CACHEABLE.has(method) && result.resultType === "complete"
    ? { ttlMs: 0, ...result, cacheScope: "private" }
    : result;
}
