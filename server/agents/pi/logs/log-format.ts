import { isAbsolute, join } from "node:path";
import { lineReader } from "../../kit/logs/line-reader.ts";
import { JSON_LINES, type LogFormat } from "../../kit/logs/log-format.ts";
import { peekAt, serversIn } from "../../kit/logs/native-servers.ts";
import type { Machine } from "../../kit/machine.ts";
import { piExtension } from "./pi-extension.ts";
import { PiSession } from "./pi-session.ts";

export function logFormat(machine: Machine): LogFormat {
  const agentDir = machine.under("PI_CODING_AGENT_DIR", ".pi/agent");
  return {
    async folders() {
      const { sessionDir } = await peekAt(join(agentDir, "settings.json"));
      const flatFolders = [machine.environment.PI_CODING_AGENT_SESSION_DIR, sessionDir]
        .flatMap((folder) => (typeof folder === "string" ? [folder.replace(/^~(?=$|[/\\])/, () => machine.home)] : []))
        .filter((folder) => isAbsolute(folder));
      return [
        { path: agentDir, levels: [/^sessions$/, /^(?!.*\.jsonl$).+/, JSON_LINES] },
        { path: agentDir, levels: [/^sessions$/, JSON_LINES] },
        ...flatFolders.map((path) => ({ path, levels: [JSON_LINES] })),
      ];
    },
    read: lineReader((head) => new PiSession(head)),
    entries: (folder, ownFiles) => serversIn([...ownFiles, join(folder, ".pi/mcp.json")], "mcpServers"),
    extension: piExtension(agentDir),
  };
}
