import { createContext, use } from "react";
import type { ServerReport } from "../../../../../server/tools/servers/server-reports.ts";
import type { ExposureDraft } from "./exposure-draft.ts";

export interface OpenServer {
  server: ServerReport;
  /** The unsaved exposure. It follows every keystroke. */
  draft: ExposureDraft;
  /** Route parameters to read or use the server in the open scope. */
  param: { scope: string; name: string };
  /** Route parameters to change its definition, which may be in the person's own scope. */
  definition: { scope: string; name: string };
  canEditDefinition: boolean;
}

export const ServerContext = createContext<OpenServer | undefined>(undefined);

export function useServer(): OpenServer {
  const open = use(ServerContext);
  if (!open) throw new Error("useServer needs a server's page around it.");
  return open;
}
