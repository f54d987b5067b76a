import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError, RELATED_TASK_META_KEY } from "@modelcontextprotocol/client";
import { ToolyardError } from "../domain/errors.ts";
import { isJsonObject, type JsonObject, objectOf } from "../domain/tools.ts";
import type { PendingRequest } from "./pending-request.ts";
import type { InputRequest } from "./server-requests.ts";

export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";

const POLL_MS = { usual: 1000, min: 50, max: 10_000 };

/** How a task is followed. To the caller it is an ordinary call, which answers when the task is over. */
export interface TaskChannel {
  server: string;
  pending: PendingRequest;
  send(method: string, params: JsonObject, signal?: AbortSignal): Promise<JsonObject>;
  answer(requests: [string, InputRequest][]): Promise<JsonObject>;
}

/** Before 2026-07-28, `tasks/result` waits for the end, and the server's questions come as requests meanwhile. */
export function awaitTaskResult(task: JsonObject, channel: TaskChannel): Promise<JsonObject> {
  const { taskId } = task;
  return cancellable(taskId, channel, async () => {
    const over = new AbortController();
    const watch = async (): Promise<void> => {
      for (let state = task; ;) state = await nextState(state, channel, over.signal);
    };
    // Only the result counts. A server that cannot be polled merely gets no more time than its timeout.
    watch().catch(() => {});
    try {
      return withoutRelatedTask(await channel.send("tasks/result", { taskId }, channel.pending.signal));
    } finally {
      over.abort();
    }
  });
}

/** With the extension for 2026-07-28, the task's state holds its questions and its result. */
export function pollTask(task: JsonObject, channel: TaskChannel): Promise<JsonObject> {
  const { taskId } = task;
  const { server, pending } = channel;
  return cancellable(taskId, channel, async () => {
    const answered = new Set<string>();
    for (let state = task; ; state = await nextState(state, channel, pending.signal)) {
      const { status, result, error, inputRequests } = state;
      if (status === "completed" && isJsonObject(result)) return result;
      if (status === "failed" && isJsonObject(error))
        throw ProtocolError.fromError(Number(error.code), String(error.message), error.data);
      if (state !== task && status !== "working" && status !== "input_required")
        throw new ToolyardError(
          "server_error",
          `Server "${server}" ended the task as ${String(status)}, with no result.`,
        );
      const asked = Object.entries(objectOf(inputRequests)) as [string, InputRequest][];
      const fresh = asked.filter(([key]) => !answered.has(key));
      if (fresh.length === 0) continue;
      for (const [key] of fresh) answered.add(key);
      await channel.send("tasks/update", { taskId, inputResponses: await channel.answer(fresh) }, pending.signal);
    }
  });
}

/** The client has never heard of the task. */
export function withoutRelatedTask(message: JsonObject): JsonObject {
  if (!isJsonObject(message._meta) || !(RELATED_TASK_META_KEY in message._meta)) return message;
  const { [RELATED_TASK_META_KEY]: related, ...others } = message._meta;
  const { _meta, ...rest } = message;
  return Object.keys(others).length > 0 ? { ...rest, _meta: others } : rest;
}

async function nextState(state: JsonObject, { pending, send }: TaskChannel, signal: AbortSignal): Promise<JsonObject> {
  const { taskId, status, statusMessage } = state;
  if (status === "working") pending.stillWorking(typeof statusMessage === "string" ? statusMessage : undefined);
  const wantedMs = Number(state.pollIntervalMs ?? state.pollInterval) || POLL_MS.usual;
  // A poll must come before the timeout does.
  const pauseMs = Math.max(Math.min(wantedMs, POLL_MS.max, pending.timeoutMs / 2), POLL_MS.min);
  await sleep(pauseMs, undefined, { signal });
  return { ...(await send("tasks/get", { taskId }, signal)), taskId };
}

async function cancellable(
  taskId: unknown,
  { send, pending }: TaskChannel,
  follow: () => Promise<JsonObject>,
): Promise<JsonObject> {
  try {
    return await follow();
  } catch (error) {
    // Nobody will ask for its result any more. A task that is already over refuses this.
    send("tasks/cancel", { taskId }, AbortSignal.timeout(pending.timeoutMs)).catch(() => {});
    throw error;
  }
}
