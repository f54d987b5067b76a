import { setTimeout as sleep } from "node:timers/promises";
import type { ClientCapabilities } from "@modelcontextprotocol/server";
import { z } from "zod";
import { ToolyardError } from "../domain/errors.ts";
import { InFlight } from "../domain/in-flight.ts";
import type { RequestId } from "../domain/rpc-error.ts";
import type { JsonObject } from "../domain/tools.ts";
import { untilAborted } from "../upstream/pending-request.ts";
import type { InputRequest } from "../upstream/server-requests.ts";
import { type Channel, notificationJson } from "./reply.ts";
import { anyObject, defineKind, type ValueOf } from "../store/kind.ts";

const RELIST_WAIT_MS = 1500;
/** The list and the answer may travel on two connections, and a busy client reads those in any order. */
const LIST_HEAD_START_MS = 25;
/** Some clients take no more than 100 tools from all their servers. The oldest make way. */
const LOADED_TOOLS_MAX = 60;

/** What is stored of a session, so that it survives a restart. */
export const MCP_SESSIONS = defineKind({
  name: "mcp-session",
  schema: z.object({
    /** The credential and the URL that it was opened with. An id alone opens nothing. */
    binding: z.string(),
    userId: z.string(),
    client: z.string(),
    capabilities: anyObject<ClientCapabilities>(),
    /** The client shows MCP Apps. */
    apps: z.boolean().optional(),
    /** The gateway names of the tools that were declared to this session alone. */
    loadedTools: z.array(z.string()),
    /** The tools that its `codemode` description declares, by script name. Chosen at its first listing. */
    usualTools: z.array(z.object({ name: z.string(), resultType: z.string().optional() })).optional(),
    logLevel: z.string().optional(),
  }),
  owner: "person",
  isDisposable: true,
});

export type SessionState = ValueOf<typeof MCP_SESSIONS>;

/** One client's stateful MCP session. */
export class ClientSession {
  readonly id: string;
  readonly state: SessionState;
  /** The requests that are running, by the client's ids. */
  readonly running = new InFlight<RequestId, AbortController>();
  /** The functions that stop watching a resource, by its URI. */
  readonly watched = new Map<string, Promise<() => void>>();
  /** Carries what belongs to no request. */
  stream: Channel | undefined;
  /** The root that the client named, where it may name one. */
  folder: string | undefined;
  /** The tool list that the client last got. */
  listedTools: string | undefined;
  readonly #save: () => void;
  readonly #questions = new Map<RequestId, PromiseWithResolvers<JsonObject>>();
  #lastQuestion = 0;
  #relisted: PromiseWithResolvers<boolean> | undefined;
  #followsListChanges = true;

  constructor(id: string, state: SessionState, save = (): void => {}) {
    this.id = id;
    this.state = state;
    this.#save = save;
  }

  update(changes: Partial<SessionState>): void {
    Object.assign(this.state, changes);
    this.#save();
  }

  /** Sends a server's question to the client, and waits for the answer. */
  async ask({ method, params }: InputRequest, channel: Channel, signal: AbortSignal): Promise<JsonObject> {
    const id = `toolyard-${++this.#lastQuestion}`;
    // 2026-07-28 dropped this id, and the earlier revisions require it.
    const json = JSON.stringify({
      jsonrpc: "2.0",
      id,
      method,
      params: params?.mode === "url" ? { elicitationId: id, ...params } : params,
    });
    const question = Promise.withResolvers<JsonObject>();
    this.#questions.set(id, question);
    try {
      if (!channel.send(json) && !this.stream?.send(json))
        throw new ToolyardError(
          "input_needed",
          "The server needs input, but this client has no open stream to be asked on.",
        );
      return await untilAborted(question.promise, signal);
    } catch (error) {
      // The client can close its dialog.
      const cancelled = notificationJson("notifications/cancelled", { requestId: id });
      if (signal.aborted && !channel.send(cancelled)) this.stream?.send(cancelled);
      throw error;
    } finally {
      this.#questions.delete(id);
    }
  }

  answered(id: RequestId, result: JsonObject | undefined, error: unknown): void {
    const question = this.#questions.get(id);
    if (result) question?.resolve(result);
    else
      question?.reject(
        new ToolyardError(
          "input_needed",
          `The client did not give the input that the server asked for: ${JSON.stringify(error)}`,
        ),
      );
  }

  /**
   * Declares more tools, and waits briefly for the client to list them: Pi would otherwise start its next turn
   * without them. A client that lets the wait run out is not waited for again.
   */
  async declare(names: readonly string[], request: { notify(method: string): void }): Promise<void> {
    const { loadedTools } = this.state;
    const added = names.filter((name) => !loadedTools.includes(name));
    if (added.length === 0) return;
    this.update({ loadedTools: [...loadedTools, ...added].slice(-LOADED_TOOLS_MAX) });
    const relisted = this.#followsListChanges ? (this.#relisted ??= Promise.withResolvers()) : undefined;
    request.notify("notifications/tools/list_changed");
    if (!relisted) return;
    const timer = setTimeout(() => relisted.resolve(false), RELIST_WAIT_MS);
    this.#followsListChanges = await relisted.promise;
    clearTimeout(timer);
    if (this.#relisted === relisted) this.#relisted = undefined;
    if (this.#followsListChanges) await sleep(LIST_HEAD_START_MS);
  }

  listed(toolList: string): void {
    this.listedTools = toolList;
    this.#relisted?.resolve(true);
  }

  notify(method: string, params?: JsonObject): void {
    this.stream?.send(notificationJson(method, params));
  }

  unwatch(uri: string): void {
    void this.watched.get(uri)?.then(
      (stop) => stop(),
      () => {},
    );
    this.watched.delete(uri);
  }

  close(): void {
    for (const abort of this.running.values()) abort.abort();
    for (const uri of [...this.watched.keys()]) this.unwatch(uri);
    this.stream?.end();
  }
}
