import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  CLIENT_CAPABILITIES_META_KEY,
  type JSONRPCMessage,
  LOG_LEVEL_META_KEY,
  type StandardSchemaV1,
  type Transport,
} from "@modelcontextprotocol/client";
import { ToolyardError } from "../domain/errors.ts";
import { InFlight } from "../domain/in-flight.ts";
import { PRODUCT } from "../domain/product.ts";
import { MODERN_PROTOCOL } from "../domain/server-entry.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import { httpStatusOf } from "./failures.ts";
import { hasSession } from "./http-transport.ts";
import { LocalCalls } from "./local-calls.ts";
import { RELISTEN_START_MS, relistenDelayMs } from "./notification-stream.ts";
import { PendingRequest, type Progress, type RequestContext, TIMER_MAX_MS } from "./pending-request.ts";
import type { InputRequest, ServerRequests } from "./server-requests.ts";
import { StdioTransport } from "./stdio-transport.ts";
import { awaitTaskResult, pollTask, type TaskChannel, TASKS_EXTENSION, withoutRelatedTask } from "./tasks.ts";

const INPUT_ROUNDS_MAX = 20;
const STATE_ONLY_PAUSE_MS = 250;
const IDLE_POLL_MS = 100;
const LIST_METHODS = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"] as const;

/** Results pass through whole. The SDK's own schemas would drop unknown fields, and a whole list over one bad tool. */
const AS_SENT: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": { version: 1, vendor: "toolyard", validate: (value) => ({ value: value as JsonObject }) },
};

export interface SessionParts {
  name: string;
  transport: Transport;
  /** Speak 2026-07-28, which has no handshake, in place of `initialize`. */
  modern: boolean;
  /** Its requests may be different people's. */
  shared: boolean;
  serverRequests: ServerRequests;
  timeoutSeconds(): number;
  /** Every notification but progress. */
  onNotification(method: string, params: JsonObject): void;
  onClose(): void;
}

/** One live conversation with a server, over one transport. */
export class UpstreamSession {
  readonly client: Client;
  readonly transport: Transport;
  readonly modern: boolean;
  readonly #parts: SessionParts;
  /** By progress token, which is ours: two callers may well have chosen the same one. */
  readonly #pending = new InFlight<number, PendingRequest>();
  #lastToken = 0;
  #localCalls: LocalCalls | undefined;
  #listening: AbortController | undefined;

  constructor(parts: SessionParts) {
    const { transport, modern, serverRequests } = parts;
    this.#parts = parts;
    this.transport = transport;
    this.modern = modern;
    this.client = new Client(PRODUCT, {
      capabilities: serverRequests.capabilities(),
      ...(modern && { versionNegotiation: { mode: { pin: MODERN_PROTOCOL } } }),
    });
    this.client.onclose = parts.onClose;
    this.client.fallbackRequestHandler = (request, { mcpReq }) => this.#answerPushed(request, mcpReq.signal);
    this.client.removeNotificationHandler("notifications/progress");
    if (modern) for (const method of LIST_METHODS) this.client.acceptResultType(method, "complete");
    if (modern) this.client.acceptResultType("tools/call", "task");
    const ownHandler = transport.onmessage;
    transport.onmessage = (message) => (ownHandler?.(message), this.#observe(message));
  }

  get busy(): boolean {
    return this.#pending.size > 0;
  }

  async open(): Promise<void> {
    await this.client.connect(this.transport, { timeout: TIMER_MAX_MS });
    const isLocal = this.transport instanceof StdioTransport || "catchUp" in this.transport;
    if (!this.modern && isLocal) this.#localCalls = new LocalCalls(this.transport);
  }

  async request(method: string, params: JsonObject, context: RequestContext = {}): Promise<JsonObject> {
    const progressToken = ++this.#lastToken;
    const pending = new PendingRequest(this.#parts.name, this.#parts.timeoutSeconds(), context);
    this.#pending.set(progressToken, pending);
    try {
      let result = await (this.modern
        ? this.#requestInRounds(method, params, progressToken, pending)
        : this.#requestOnce(method, { ...params, _meta: { ...context.meta, progressToken } }, pending));
      if (params.task && isJsonObject(result.task))
        result = await awaitTaskResult(result.task, this.#taskChannel(pending));
      if (pending.refusal && result.isError) throw pending.refusal;
      return result;
    } catch (error) {
      throw pending.signal.aborted ? pending.signal.reason : (pending.refusal ?? error);
    } finally {
      pending.end();
      this.#pending.take(progressToken);
    }
  }

  /** Many servers answer a session that they do not know with 400 in place of 404. A ping tells that from a bad request. */
  async hasExpired(error: unknown): Promise<boolean> {
    const status = hasSession(this.transport) ? httpStatusOf(error) : undefined;
    if (status !== 400) return status === 404;
    return this.request("ping", {}).then(
      () => false,
      (pingError: unknown) => httpStatusOf(pingError) === 400,
    );
  }

  /** A 2026-07-28 server tells of changes only on a stream that we hold open. Calling again replaces it. */
  async listen(resourceSubscriptions: string[], afterMs = 0): Promise<void> {
    const { tools, prompts, resources } = this.client.getServerCapabilities() ?? {};
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    const previous = this.#listening;
    const { signal } = (this.#listening = new AbortController());
    const wanted = Object.values(filter).some(Boolean) || resourceSubscriptions.length > 0;
    if (!wanted) return previous?.abort();
    const again = async (delayMs: number): Promise<void> => {
      await sleep(delayMs, undefined, { ref: false });
      if (!signal.aborted && this.client.transport) await this.listen(resourceSubscriptions, delayMs);
    };
    const subscription = await this.client
      .listen({ ...filter, resourceSubscriptions }, { signal })
      .catch(() => undefined);
    previous?.abort();
    if (!subscription) return void again(relistenDelayMs(afterMs));
    if (Object.keys(subscription.honoredFilter).length === 0) return;
    // Something may have changed while no stream was open.
    if (afterMs > 0) this.#parts.onNotification("notifications/tools/list_changed", {});
    void subscription.closed.then(() => again(RELISTEN_START_MS));
  }

  close(): Promise<void> {
    this.#listening?.abort();
    return this.transport.close();
  }

  async closeWhenIdle(): Promise<void> {
    while (this.busy) await sleep(IDLE_POLL_MS, undefined, { ref: false });
    await this.close();
  }

  #requestOnce(method: string, params: JsonObject, pending: PendingRequest): Promise<JsonObject> {
    const canSend = this.client.transport && !pending.context.signal?.aborted;
    return method === "tools/call" && this.#localCalls && canSend
      ? this.#localCalls.call(params, pending)
      : this.client.request({ method, params }, AS_SENT, { signal: pending.signal, timeout: TIMER_MAX_MS });
  }

  /** 2026-07-28 asks for input by answering `input_required`, and expects the request again with the answers. */
  async #requestInRounds(
    method: string,
    params: JsonObject,
    progressToken: number,
    pending: PendingRequest,
  ): Promise<JsonObject> {
    const { serverRequests, name } = this.#parts;
    const { client, relay, headers, meta } = pending.context;
    const capabilities = serverRequests.capabilities(client?.capabilities ?? {});
    if (this.client.getServerCapabilities()?.extensions?.[TASKS_EXTENSION])
      capabilities.extensions = { ...capabilities.extensions, [TASKS_EXTENSION]: {} };
    const _meta = {
      ...meta,
      progressToken,
      [LOG_LEVEL_META_KEY]: "debug",
      [CLIENT_CAPABILITIES_META_KEY]: capabilities,
    };
    const relayed =
      relay?.inputResponses &&
      Object.entries(relay.inputResponses).map(([key, answer]) => [key, serverRequests.vet(answer)]);
    let retry: JsonObject = {
      inputResponses: relayed && Object.fromEntries(relayed),
      requestState: relay?.requestState,
    };
    for (let round = 0; round < INPUT_ROUNDS_MAX; round++) {
      const options = { signal: pending.signal, timeout: TIMER_MAX_MS, allowInputRequired: true, headers };
      const result = await this.client.request({ method, params: { ...params, ...retry, _meta } }, AS_SENT, options);
      if (result.resultType === "task")
        return pollTask(result, this.#taskChannel(pending, { [CLIENT_CAPABILITIES_META_KEY]: capabilities }));
      if (result.resultType !== "input_required") return result;
      const requests = Object.entries(result.inputRequests as Record<string, InputRequest>);
      if (relay && requests.every(([, request]) => serverRequests.isFor(client, request))) return result;
      if (requests.length === 0) await sleep(STATE_ONLY_PAUSE_MS);
      retry = {
        inputResponses: requests.length > 0 ? await this.#answerAll(pending, requests) : undefined,
        requestState: result.requestState,
      };
    }
    throw new ToolyardError(
      "server_error",
      `Server "${name}" still wanted more input after ${INPUT_ROUNDS_MAX} rounds.`,
    );
  }

  async #answerAll(pending: PendingRequest, requests: [string, InputRequest][]): Promise<JsonObject> {
    const answers = requests.map(
      async ([key, request]) =>
        [key, await this.#parts.serverRequests.answer(pending.context.client, request)] as const,
    );
    return Object.fromEntries(await pending.whileAsking(Promise.all(answers)));
  }

  #taskChannel(pending: PendingRequest, _meta?: JsonObject): TaskChannel {
    return {
      server: this.#parts.name,
      pending,
      send: (method, params, signal) =>
        this.client.request({ method, params: { ...params, _meta } }, AS_SENT, { signal, timeout: TIMER_MAX_MS }),
      answer: (requests) => this.#answerAll(pending, requests),
    };
  }

  /** Earlier revisions do not say which request a question belongs to, so it goes to the newest whose client can answer. */
  async #answerPushed({ method, params }: InputRequest, withdrawn: AbortSignal): Promise<JsonObject> {
    const { serverRequests, shared, name } = this.#parts;
    const request = { method, params: params && withoutRelatedTask(params) };
    const candidates = [...this.#pending.values()];
    if (shared && candidates.length > 1 && method !== "roots/list") {
      throw new ToolyardError(
        "input_needed",
        `Server "${name}" is shared and has several calls running, so its question could reach the wrong person. Try again.`,
      );
    }
    const pending = candidates.findLast(({ context }) => serverRequests.isFor(context.client, request));
    try {
      const answer = serverRequests.answer(pending?.context.client, request, withdrawn);
      return await (pending?.whileAsking(answer) ?? answer);
    } catch (error) {
      const [only, ...others] = candidates;
      if (
        only &&
        others.length === 0 &&
        method !== "roots/list" &&
        error instanceof ToolyardError &&
        !withdrawn.aborted
      )
        only.refusal = error;
      throw error;
    }
  }

  /** Runs before the SDK sees a message. The SDK handles notifications a tick late, after the answer that followed them. */
  #observe(message: JSONRPCMessage): void {
    if ("result" in message) {
      if (this.modern && isJsonObject(message.result)) message.result.resultType ??= "complete";
    } else if ("method" in message && !("id" in message)) {
      const { progressToken, _meta, ...params } = message.params ?? {};
      if (message.method === "notifications/progress")
        return this.#pending.get(Number(progressToken))?.progressed(params as unknown as Progress);
      if (message.method === "notifications/message")
        this.#pending
          .values()
          .find(({ context }) => context.onLog)
          ?.context.onLog?.(params);
      this.#parts.onNotification(message.method, params);
    }
  }
}
