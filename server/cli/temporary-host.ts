import { parse } from "node:path";
import { claimHome } from "../host/home-claim.ts";
import { readSettings } from "../host/read-settings.ts";
import { runUntilStopped } from "./long-running.ts";
import { print } from "./terminal.ts";

/** The `toolyard stdio` that asked for it may have been ended meanwhile. */
const FIRST_CLIENT_WAIT_MS = 5000;
/** These tell of one run of the agent that came first, and every other agent's servers would inherit them. */
const OF_ONE_RUN = /^(?:PWD|CLAUDE_PROJECT_DIR|CLAUDE_CODE_(?:MESSAGING_\w+|\w*SESSION_IDS?|CHILD_\w+))$/;

/** The Toolyard that `toolyard stdio` starts when none is running. It stays until its last agent has left. */
export async function serveTemporarily(): Promise<void> {
  for (const name of Object.keys(process.env)) if (OF_ONE_RUN.test(name)) delete process.env[name];
  const settings = readSettings();
  // It outlives the agent that started it, whose folder may be deleted and whose pipes will close.
  process.chdir(parse(settings.home).root);
  process.stdout.removeAllListeners("error").on("error", () => {});
  const { lock } = await claimHome(settings.home);
  if (!lock) return print("Another Toolyard came first.");
  const toolyard = await (await import("../host/main.ts")).openToolyard(settings, lock);
  const stop = runUntilStopped(toolyard);
  const { stdio } = toolyard.site.gateway;
  stdio.onNoneLeft = stop;
  await toolyard.listen({ temporary: true });
  setTimeout(() => stdio.count === 0 && void stop(), FIRST_CLIENT_WAIT_MS);
  print("Toolyard is ready.");
}
