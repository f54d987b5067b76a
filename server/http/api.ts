import { Hono } from "hono";
import type { ApiEnv, RouteParts } from "./access.ts";
import { accountRoutes } from "./routes/account.ts";
import { costRoutes } from "./routes/cost.ts";
import { eventRoutes } from "./routes/events.ts";
import { importRoutes } from "./routes/import.ts";
import { keyRoutes } from "./routes/keys.ts";
import { linkRoutes } from "./routes/links.ts";
import { oauthRoutes } from "./routes/oauth.ts";
import { piTraceRoutes } from "./routes/pi-traces.ts";
import { preferenceRoutes } from "./routes/preferences.ts";
import { projectRoutes } from "./routes/projects.ts";
import { scriptRoutes } from "./routes/scripts.ts";
import { secretRoutes } from "./routes/secrets.ts";
import { serverRoutes } from "./routes/servers.ts";
import { toolRoutes } from "./routes/tools.ts";
import { traceRoutes } from "./routes/traces.ts";

/** Everything under `/api/v1`. */
export function createApi(parts: RouteParts) {
  return new Hono<ApiEnv>()
    .route("/", accountRoutes(parts))
    .route("/", costRoutes(parts))
    .route("/", eventRoutes(parts))
    .route("/", importRoutes(parts))
    .route("/", keyRoutes(parts))
    .route("/", linkRoutes(parts))
    .route("/", oauthRoutes(parts))
    .route("/", piTraceRoutes(parts))
    .route("/", preferenceRoutes(parts))
    .route("/", projectRoutes(parts))
    .route("/", scriptRoutes(parts))
    .route("/", secretRoutes(parts))
    .route("/", serverRoutes(parts))
    .route("/", toolRoutes(parts))
    .route("/", traceRoutes(parts));
}

/** The pages and the command line are clients of this type. */
export type Api = ReturnType<typeof createApi>;
