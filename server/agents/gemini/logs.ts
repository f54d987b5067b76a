import { readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { z } from "zod";
import { type LineParser, lineReader, type LogHead, parseLine } from "../kit/logs/line-reader.ts";
import { ANY_NAME, JSON_LINES, type LogFormat, type LoggedWork } from "../kit/logs/log-format.ts";
import { AS_THE_MODEL_GOT_IT, loggedCall, resultOf } from "../kit/logs/logged-call.ts";
import { projectFiles, serversIn } from "../kit/logs/native-servers.ts";
import type { Machine } from "../kit/machine.ts";
import { geminiFolder } from "./rules.ts";

const NOTES = [
  AS_THE_MODEL_GOT_IT,
  "The duration includes any wait for your permission, and for the turn's other calls.",
];
/** The only place where a server and its tool have their own names. */
const DISPLAY_NAME = /^(.+?) \((.+) MCP Server\)$/;
const WRAPPED = /^<untrusted_context>\n(.*)\n<\/untrusted_context>$/s;

const header = z.object({ sessionId: z.string() });
const message = z.object({ type: z.literal("gemini"), timestamp: z.iso.datetime(), toolCalls: z.array(z.unknown()) });
const response = z.object({ output: z.string().optional(), error: z.string().optional() });
const endedCall = z.object({
  id: z.string(),
  name: z.string(),
  displayName: z.string(),
  args: z.unknown(),
  status: z.enum(["success", "error", "cancelled"]),
  timestamp: z.iso.datetime(),
  result: z.array(z.object({ functionResponse: z.object({ response }).optional() })).nullish(),
});

/** A message is written again, whole, each time that one of its calls moves on. */
function chat(head: LogHead, folder: string): LineParser {
  function workOf(at: number, record: unknown): LoggedWork | undefined {
    const call = endedCall.safeParse(record).data;
    const [, tool, server] = DISPLAY_NAME.exec(call?.displayName ?? "") ?? [];
    if (!call || !tool || !server) return undefined;
    const { output, error } = call.result?.[0]?.functionResponse?.response ?? {};
    const text = error ?? output?.replace(WRAPPED, "$1");
    return loggedCall({
      ...{ at, key: call.id, folder, session: head.session, name: call.name, args: call.args, notes: NOTES },
      target: () => ({ server, tool }),
      result: call.status === "cancelled" ? undefined : resultOf(text, call.status === "error"),
      durationMs: Date.parse(call.timestamp) - at,
    });
  }
  return {
    head,
    add(line) {
      head.session ??= line.includes('"sessionId"') ? parseLine(header, line)?.sessionId : undefined;
      const found = line.includes(" MCP Server)") ? parseLine(message, line) : undefined;
      return found?.toolCalls.flatMap((call) => workOf(Date.parse(found.timestamp), call) ?? []) ?? [];
    },
  };
}

export function logFormat(machine: Machine): LogFormat {
  const path = geminiFolder(machine);
  const chats = [/^tmp$/, ANY_NAME, /^chats$/];
  return {
    folders: async () => [
      { path, levels: [...chats, JSON_LINES] },
      // A subagent's chat is in a folder named after its parent.
      { path, levels: [...chats, /^[^.]+$/, JSON_LINES] },
    ],
    read: lineReader(async (head, file) => {
      const project = join(path, ...relative(path, file).split(sep, 2));
      return chat(head, (await readFile(join(project, ".project_root"), "utf8")).trim());
    }),
    entries: (folder, ownFiles) =>
      serversIn([...ownFiles, ...projectFiles(folder, ".gemini/settings.json")], "mcpServers"),
  };
}
