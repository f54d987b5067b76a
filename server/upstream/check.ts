import type { Connection } from "./connection.ts";

const ANSWER_WAIT_MS = 5000;

/** Brings a connection's state up to date. An open one is kept, since an agent may be using its session. */
export async function checkConnection(connection: Connection): Promise<void> {
  if (connection.failure) return connection.reconnect();
  if (connection.state !== "connected" || !connection.hasSentToken) return connection.warm();
  // Only a request shows whether its token is still taken. A refusal changes the state.
  await connection.request("tools/list", {}, { signal: AbortSignal.timeout(ANSWER_WAIT_MS) }).catch(() => {});
}
