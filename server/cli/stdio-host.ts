import { spawn } from "node:child_process";
import { once } from "node:events";

/**
 * Starts a Toolyard for the agents on this machine, and resolves when it, or one that came first, can be reached.
 * It is a process apart, so that no agent takes the others' servers with it when it quits.
 */
export async function startTemporaryHost(): Promise<void> {
  const words = [process.execPath, ...process.argv.slice(1, 2), "serve", "--temporary"];
  // Some agents end all descendants of a server, so a shell starts it and leaves.
  const [command = "", ...args] = process.platform === "win32" ? words : ["/bin/sh", "-c", '"$@" &', "sh", ...words];
  const { stdout, stderr } = spawn(command, args, {
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let problem = "";
  const keep = (text: string): void => void (problem += text);
  stderr.setEncoding("utf8").on("data", keep);
  const isReady = await Promise.race([
    once(stdout, "data").then(() => true),
    Promise.all([once(stdout, "end"), once(stderr, "end")]).then(() => false),
  ]);
  if (!isReady) throw new Error(problem.trim() || "it could not be started.");
  process.stderr.write(problem);
  stderr.off("data", keep).on("data", (text: string) => process.stderr.write(text));
}
