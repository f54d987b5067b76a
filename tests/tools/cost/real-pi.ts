import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { converseWithPi } from "../../support/pi.ts";
import { type Scratch, writeFile } from "../../support/scratch.ts";
import type { RunningToolyard } from "../../support/toolyard.ts";

/** The tokens of the system text and the tools in the real Pi's first request. Its agent folder is not the linked one. */
export async function firstRequestTokens(scratch: Scratch, mcpServers: object) {
  const agentDir = join(scratch.root, "measured-agent");
  writeFile(join(agentDir, "settings.json"), { enableAnalytics: false });
  writeFile(join(agentDir, "mcp.json"), { mcpServers });
  const { requests } = await converseWithPi(scratch, ["hello"], { env: { PI_CODING_AGENT_DIR: agentDir } });
  const [{ messages, tools }] = requests;
  return countTokens(messages[0].content) + countTokens(JSON.stringify(tools));
}

export function gatewayEntry({ url }: RunningToolyard, key: string, path = "") {
  return { url: `${url}/mcp${path}`, headers: { Authorization: `Bearer ${key}` }, exposure: "direct" };
}

export function listingServer(scratch: Scratch, listing: { tools: object[]; instructions?: string }) {
  const file = join(scratch.root, `${randomUUID()}.json`);
  writeFile(file, listing);
  return { command: process.execPath, args: [join(import.meta.dirname, "listing-server.js"), file] };
}

export const numbered = (count: number, entry: object, prefix = "fs") =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index + 1}`, entry]));
