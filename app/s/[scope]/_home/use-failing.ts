import { useState } from "react";
import type { ServerSummary } from "../../../../server/tools/servers/server-reports.ts";

/** The failed servers. One that is trying again stays among them, or its fix would come and go under the pointer. */
export function useFailing(servers: ServerSummary[]): ServerSummary[] {
  const [earlier, setEarlier] = useState<ServerSummary[]>([]);
  const failing = servers.flatMap((server) => {
    if (server.state === "connecting") return earlier.filter(({ name }) => name === server.name);
    return server.state === "failed" ? [server] : [];
  });
  if (failing.length !== earlier.length || failing.some((server, at) => server !== earlier[at])) setEarlier(failing);
  return failing;
}
