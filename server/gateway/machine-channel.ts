import type { IncomingMessage, ServerResponse } from "node:http";
import type { Caller } from "../domain/people.ts";
import { MESSAGE_MAX_BYTES } from "../domain/settings.ts";
import type { Ongoing } from "../team/scopes/activity.ts";
import { LineSplitter } from "../upstream/line-splitter.ts";
import { Reply } from "./reply.ts";
import type { UpstreamParts } from "../upstream/assemble-upstream.ts";
import { invalidRequest } from "./client-request.ts";

/** Room for what a frame puts before a message. */
const FRAME_MAX_BYTES = MESSAGE_MAX_BYTES + 1024;

export type MachineChannelParts = UpstreamParts<"activity" | "keys" | "machines">;

/** Serves both directions of the channel that `domain/machine-frames.ts` describes. */
export async function serveMachineChannel(
  { activity, keys, machines }: MachineChannelParts,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { machine: id, key } = caller;
  // What a machine sends passes for a server's own words, so a key that only calls tools cannot be one.
  if (id === undefined || !key || keys.get(key.id)?.kind !== "machine")
    throw invalidRequest("That takes a machine signed in with: toolyard login", 403);
  if (request.method === "PUT") {
    await readFrames(request, (line) => machines.receive(id, line));
    return void response.writeHead(204).end();
  }
  activity.assertRoom(caller);
  const stream = new Reply(response);
  const ongoing: Ongoing = { caller, kind: "stream", end: () => stream.end() };
  const detach = machines.attach(id, (frame) => stream.send(frame));
  activity.add(ongoing);
  response.once("close", () => (detach(), activity.remove(ongoing)));
  stream.open();
}

async function readFrames(request: IncomingMessage, take: (line: Buffer) => Promise<void>): Promise<void> {
  const lines: Buffer[] = [];
  const splitter = new LineSplitter(FRAME_MAX_BYTES, { onLine: (line) => lines.push(line), onOversize() {} });
  for await (const chunk of request) {
    splitter.push(chunk as Buffer);
    for (const line of lines.splice(0))
      await take(line).catch(() => Promise.reject(invalidRequest("That is no frame.", 400)));
  }
}
