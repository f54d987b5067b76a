import { gatewayEntry } from "../tools/cost/real-pi.ts";
import { converseWithPi } from "../support/pi.ts";
import { createScratch } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { startToolyard } from "../support/toolyard.ts";
import { atLeast, check, interleaved, table } from "./measure.ts";

const SCRIPTS = 32;
const code = 'return (await tools.mcp__echo__sleep({ ms: 200, text: "woke" })).content[0].text';

/** From the model's turn that asks for all the scripts to the request that brings it their results. */
async function timeTurn(mcpServers: object, tool: string) {
  const scratch = createScratch({ mcpServers });
  const call = { tool, args: { code } };
  let [askedAt, answeredAt] = [0, 0];
  const { toolResults } = await converseWithPi(scratch, [
    call,
    () => ((askedAt = performance.now()), Array(SCRIPTS).fill(call)),
    () => ((answeredAt = performance.now()), "done"),
  ]).finally(scratch.remove);
  check(toolResults.filter((text) => text.includes("woke")).length === SCRIPTS + 1, toolResults);
  return answeredAt - askedAt;
}

/** The Pi program with its default settings, running the scripts itself or through the gateway. */
export async function benchScriptsInPi() {
  const servers = { echo: echoServer(14) };
  const scratch = createScratch({ mcpServers: servers });
  const running = await startToolyard(scratch);
  const gateway = { toolyard: gatewayEntry(running, await running.createKey()) };
  const { pi, toolyard } = await interleaved({
    pi: () => timeTurn(servers, "codemode"),
    toolyard: () => timeTurn(gateway, "mcp__toolyard__codemode"),
  });
  await running.stop();
  scratch.remove();
  const row = table("Scripts in the Pi program", ["Case", "Pi alone, ms", "Pi with Toolyard, ms", "Ratio"]);
  row(`${SCRIPTS} scripts in one turn on a 200 ms tool`, pi, toolyard, atLeast(pi / toolyard, 0)[0]);
}
