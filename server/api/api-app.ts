import type { HttpBindings } from "@hono/node-server";
import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { UnreadAnswers } from "../gateway/unread-answers.ts";
import { UnacceptedEdit, UnsettledEdit } from "../domain/conflicts.ts";
import { type ErrorCode, messageOf, ToolyardError } from "../domain/errors.ts";
import type { Caller } from "../domain/people.ts";
import { createAllow } from "./access.ts";
import { createApi, type Failure } from "./api.ts";
import { BrowserSignIn } from "./browser-sign-in.ts";
import type { Credentials } from "./credentials.ts";
import { refuseNulInUrl } from "./input.ts";
import { openApiDocument } from "./openapi.ts";
import { monitoringRoutes } from "./routes/monitoring.ts";
import { clientDocumentRoute } from "./routes/oauth.ts";
import type { Services } from "./services.ts";

const BODY_MAX_BYTES = 16 * 1024 * 1024;

const STATUS: Record<ErrorCode, ContentfulStatusCode> = {
  invalid_input: 400,
  invalid_arguments: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  unknown_tool: 404,
  conflict: 409,
  cancelled: 409,
  sign_in_needed: 409,
  input_needed: 409,
  limit_exceeded: 413,
  internal: 500,
  server_down: 502,
  server_error: 502,
  timed_out: 504,
};

const limitedBody = bodyLimit({
  maxSize: BODY_MAX_BYTES,
  onError() {
    throw new ToolyardError("limit_exceeded", `The request is over the limit of ${BODY_MAX_BYTES / 1024 / 1024} MiB.`);
  },
});

/** Hono copies a request of unknown length, which fails on the Node adapter's light stand-in for a `Request`. */
const limitBody: MiddlewareHandler = (context, next) => {
  const { req } = context;
  if (req.header("transfer-encoding") !== undefined) {
    const { url, method, headers, body, signal } = req.raw;
    req.raw = new Request(url, { method, headers, body, signal, duplex: "half" } as RequestInit);
  } else if (req.header("content-length") === undefined) return next();
  return limitedBody(context, next);
};

/** Everything that is neither the gateway nor a page, behind one error boundary. */
export function createApiApp(services: Services, credentials: Credentials): Hono {
  const { addresses, log, masker } = services;
  const browser = new BrowserSignIn(services);
  const allow = createAllow({ ...services, credentials, browser });
  const parts = { ...services, allow, credentials, browser };
  const api = createApi(parts);
  const unread = new UnreadAnswers(log);
  api.get("/openapi.json", allow("anyone", "This document"), async (context) =>
    context.json(await openApiDocument(api.routes, `${addresses.baseUrl}/api/v1`)),
  );

  return new Hono()
    .use(limitBody)
    .use(async (context, next) => {
      await next();
      context.header("cache-control", "no-store");
      context.header("x-content-type-options", "nosniff");
      // A command that found no server running has no socket. Strangers count as one person.
      const { outgoing } = (context.env ?? {}) as Partial<HttpBindings>;
      const personId = (context.var as { caller?: Caller }).caller?.person.id ?? "";
      outgoing?.once("prefinish", () => unread.watch(personId, outgoing));
    })
    .use(refuseNulInUrl)
    .route("/", monitoringRoutes(parts))
    .route("/", clientDocumentRoute(services))
    .all("/api/auth/*", (context) => browser.handle(context))
    .route("/api/v1", api)
    .notFound((context) =>
      context.json({ error: { code: "not_found", message: "There is no such route. See /api/v1/openapi.json." } }, 404),
    )
    .onError((thrown, context) => {
      const isBadRequest = thrown instanceof HTTPException && thrown.status === 400;
      const cause = isBadRequest ? new ToolyardError("invalid_input", thrown.message) : thrown;
      const known = cause instanceof ToolyardError ? cause : undefined;
      if (!known) log.error({ err: thrown }, `${context.req.method} ${context.req.path} failed`);
      const { code, message, fields, stderr } =
        known ?? new ToolyardError("internal", `Toolyard failed: ${messageOf(thrown).trim()}`);
      // With everybody's secrets, an error that quotes its input would confirm a guess at one.
      const { caller } = context.var as { caller?: Caller };
      const shown = (known ? masker.of(caller?.person.id ?? "") : masker).mask(message);
      const unsettled = known instanceof UnsettledEdit && { conflicts: known.conflicts, seen: known.seen };
      const unaccepted = known instanceof UnacceptedEdit && { consequences: known.consequences };
      const error = { code, message: shown, fields, stderr, ...unsettled, ...unaccepted };
      return context.json({ error: error satisfies Failure["error"] }, STATUS[code]);
    });
}
