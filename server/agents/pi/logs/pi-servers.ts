import { join } from "node:path";
import { isLoopbackHost } from "../../../domain/server-entry.ts";
import { namespaceOf } from "../../../domain/tool-names.ts";
import { isJsonObject } from "../../../domain/tools.ts";
import { peekAt } from "./session-folders.ts";

/** The servers that Pi has in one folder, and which of them are this Toolyard. */
export class PiServers {
  readonly #isGateway: Map<string, boolean>;

  private constructor(isGateway: Map<string, boolean>) {
    this.#isGateway = isGateway;
  }

  static async read(agentDir: string, cwd: string, baseUrl: string): Promise<PiServers> {
    const isGateway = new Map<string, boolean>();
    for (const folder of [agentDir, join(cwd, ".pi")]) {
      const { mcpServers } = await peekAt(join(folder, "mcp.json"));
      for (const [name, entry] of Object.entries(isJsonObject(mcpServers) ? mcpServers : {})) {
        // A project's entry without a transport only adjusts the person's own.
        if (!isJsonObject(entry) || !(entry.url ?? entry.command)) continue;
        const commandLine = [entry.command, entry.args].flat().join(" ");
        isGateway.set(name, /\btoolyard\S* stdio\b/.test(commandLine) || isServedAt(String(entry.url), baseUrl));
      }
    }
    return new PiServers(isGateway);
  }

  isGateway(server: string | undefined): boolean {
    return this.#isGateway.get(server ?? "") ?? false;
  }

  /** Splits `mcp__<server>__<tool>`. Only a server that is still configured gets its dashes back. */
  split(name: string): { server?: string; tool: string } {
    const known = this.#isGateway.keys().find((server) => name.startsWith(`${namespaceOf(server)}__`));
    const server = known ?? /^mcp__(.+?)__/.exec(name)?.[1];
    return { server, tool: server === undefined ? name : name.slice(namespaceOf(server).length + 2) };
  }
}

function isServedAt(text: string, baseUrl: string): boolean {
  const [url, base] = [URL.parse(text), new URL(baseUrl)];
  if (!url) return false;
  return (
    url.origin === base.origin || (url.port === base.port && [url, base].every((at) => isLoopbackHost(at.hostname)))
  );
}
