import type { ExtractSchema } from "hono/types";
import type { ErrorCode } from "../domain/errors.ts";
import type { Conflict } from "../domain/merge.ts";
import { type ApiParts, router } from "./access.ts";
import { accountRoutes } from "./routes/account.ts";
import { agentRoutes } from "./routes/agents.ts";
import { auditRoutes } from "./routes/audit.ts";
import { consentRoutes } from "./routes/consent.ts";
import { costRoutes } from "./routes/cost.ts";
import { eventRoutes } from "./routes/events.ts";
import { guardrailRoutes } from "./routes/guardrails.ts";
import { importRoutes } from "./routes/import.ts";
import { keyRoutes } from "./routes/keys.ts";
import { linkRoutes } from "./routes/links.ts";
import { memberRoutes } from "./routes/members.ts";
import { oauthRoutes } from "./routes/oauth.ts";
import { peopleRoutes } from "./routes/people.ts";
import { agentLogRoutes } from "./routes/agent-logs.ts";
import { preferenceRoutes } from "./routes/preferences.ts";
import { projectRoutes } from "./routes/projects.ts";
import { registryRoutes } from "./routes/registry.ts";
import { restApiRoutes } from "./routes/rest-apis.ts";
import { scriptRoutes } from "./routes/scripts.ts";
import { secretRoutes } from "./routes/secrets.ts";
import { serverRoutes } from "./routes/servers.ts";
import { signInProviderRoutes } from "./routes/sign-in-providers.ts";
import { syncRoutes } from "./routes/sync.ts";
import { toolRoutes } from "./routes/tools.ts";
import { traceRoutes } from "./routes/traces.ts";
import { trialRoutes } from "./routes/trials.ts";
import { workspaceRoutes } from "./routes/workspace.ts";

/** Everything under `/api/v1`. */
export function createApi(parts: ApiParts) {
  return router()
    .route("/", accountRoutes(parts))
    .route("/", agentRoutes(parts))
    .route("/", auditRoutes(parts))
    .route("/", consentRoutes(parts))
    .route("/", costRoutes(parts))
    .route("/", eventRoutes(parts))
    .route("/", guardrailRoutes(parts))
    .route("/", importRoutes(parts))
    .route("/", keyRoutes(parts))
    .route("/", linkRoutes(parts))
    .route("/", memberRoutes(parts))
    .route("/", oauthRoutes(parts))
    .route("/", peopleRoutes(parts))
    .route("/", agentLogRoutes(parts))
    .route("/", preferenceRoutes(parts))
    .route("/", projectRoutes(parts))
    .route("/", registryRoutes(parts))
    .route("/", restApiRoutes(parts))
    .route("/", scriptRoutes(parts))
    .route("/", secretRoutes(parts))
    .route("/", serverRoutes(parts))
    .route("/", signInProviderRoutes(parts))
    .route("/", syncRoutes(parts))
    .route("/", toolRoutes(parts))
    .route("/", traceRoutes(parts))
    .route("/", trialRoutes(parts))
    .route("/", workspaceRoutes(parts));
}

/** The pages and the command line are clients of this type. */
export type Api = ReturnType<typeof createApi>;

/** `answer-schemas.ts` describes these two in the OpenAPI document. */
export type ApiSchema = ExtractSchema<Api>;
export interface Failure {
  error: {
    code: ErrorCode;
    message: string;
    /** A message for each invalid field. */
    fields?: Record<string, string>;
    /** What a local server last wrote. */
    stderr?: string;
    /** For whom the edit would stop a server. Send them back as `accepted` to save it all the same. */
    consequences?: string[];
    /** Of an edit. Send it again with `choices` for these, and with `seen`. */
    conflicts?: Conflict[];
    seen?: string;
  };
}
