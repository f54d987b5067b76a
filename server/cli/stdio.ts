import { readLogin } from "../agents/sync/laptop/laptop-home.ts";
import { INVALID_REQUEST, RpcError } from "../domain/rpc-error.ts";
import { MESSAGE_MAX_BYTES } from "../domain/settings.ts";
import { readSettings } from "../host/read-settings.ts";
import { asLine, LineSplitter } from "../upstream/line-splitter.ts";
import { oversizedId } from "../upstream/local-failures.ts";
import type { Bridge, StdioFlags } from "./stdio-bridge.ts";
import { LocalRelay } from "./stdio-relay.ts";

const LAST_ANSWERS_MS = 10_000;

export async function serveStdio(flags: StdioFlags): Promise<void> {
  const bridge = await openBridge(flags);
  const lines = new LineSplitter(MESSAGE_MAX_BYTES, {
    onLine: (line) => bridge.forward(line),
    onOversize(edges) {
      const id = oversizedId(edges, "request");
      const message = `The message is over the limit of ${MESSAGE_MAX_BYTES / 1024 / 1024} MiB.`;
      if (id !== undefined) process.stdout.write(asLine(new RpcError(INVALID_REQUEST, message).json(id)));
    },
  });
  let left: Promise<unknown> | undefined;
  const stop = (): void =>
    void (left ??= bridge.leave().finally(() => process.stdout.write("", () => process.exit(0))));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
  process.stdout.on("error", stop);
  process.stdin.on("data", (chunk: Buffer) => lines.push(chunk));
  process.stdin.on("end", () => {
    lines.end();
    // What was piped in is still answered, but a slow call does not keep the process.
    setTimeout(stop, LAST_ANSWERS_MS);
    void bridge.idle().then(stop);
  });
}

async function openBridge(flags: StdioFlags): Promise<Bridge> {
  const settings = readSettings();
  if (!settings.publicUrl && !process.env.TOOLYARD_KEY && !readLogin(settings.home))
    return new LocalRelay(settings.home, flags);
  const { url, key } = (await import("./backend.ts")).remoteAccess(settings);
  if (!url || !key) return new LocalRelay(settings.home, flags, key);
  return (await import("./stdio-remote.ts")).openRemoteBridge(settings, { url, key }, flags);
}
