import { type Context, Hono } from "hono";
import { z } from "zod";
import { isLoopbackHost } from "../../domain/server-entry.ts";
import { type CallersSignInParts, CallersSignIns } from "../../tools/servers/callers-sign-ins.ts";
import { callbackPage, type Outcome } from "../../upstream/oauth/callback-page.ts";
import { CALLBACK_PATH, CLIENT_DOCUMENT_PATH, clientDocument } from "../../upstream/oauth/clients.ts";
import { type RouteParts, router } from "../access.ts";
import { described } from "../answers.ts";
import { input } from "../input.ts";
import type { Services } from "../services.ts";

const PASTE_MESSAGE = "Paste the whole address that the browser ended on. It has state= in it.";
const pasted = z.object({
  url: z
    .string()
    .trim()
    .refine((text) => URL.parse(text)?.searchParams.has("state"), PASTE_MESSAGE),
});
const NOT_SIGNED_IN =
  "This browser is not signed in to Toolyard. If you began this sign-in yourself, paste this page's address where you began it. Give it to nobody else.";

/** Outside `/api/v1`, since its URL is Toolyard's client ID at other people's servers. */
export function clientDocumentRoute({ addresses }: Pick<Services, "addresses">) {
  return new Hono().get(CLIENT_DOCUMENT_PATH, (context) => {
    const document = clientDocument(addresses.baseUrl);
    return document ? context.json(document) : context.notFound();
  });
}

export function oauthRoutes(parts: RouteParts<"addresses" | "browser"> & CallersSignInParts) {
  const { allow, oauth, addresses, browser } = parts;
  const signIns = new CallersSignIns(parts);
  const hostnameOf = (context: Context): string => new URL(context.req.url).hostname;
  const page = (outcome: Outcome) => {
    const { body, ...init } = callbackPage(outcome);
    return described<"text/html", string, 200 | 400>(new Response(body, init));
  };

  return router()
    .get(
      "/scopes/:scope/sign-ins",
      allow("viewer", "The caller's sign-in to each server that can use OAuth"),
      async (context) => context.json({ signIns: await signIns.list(context.var.caller) }),
    )
    .get("/scopes/:scope/servers/:name/sign-in", allow("viewer", "The caller's sign-in to a server"), async (context) =>
      context.json(await oauth.status(signIns.targetOf(context.var.caller, context.req.param("name")))),
    )
    .post(
      "/scopes/:scope/servers/:name/sign-in",
      allow(
        "viewer",
        "Begin a sign-in, and get the page to approve it on",
        "Began/begin a sign-in to the server {name}",
      ),
      input("query", z.object({ from: z.enum(["panel", "command"]).default("panel") })),
      async (context) => {
        const { caller, identity } = context.var;
        const hostname = hostnameOf(context);
        const started = await signIns.start(caller, context.req.param("name"), {
          isLocalCommand: identity.via === "local" && context.req.valid("query").from === "command",
          panelHostname: identity.via === "browser" && isLoopbackHost(hostname) ? hostname : undefined,
        });
        return context.json(started);
      },
    )
    .delete(
      "/scopes/:scope/servers/:name/sign-in/attempt",
      allow("viewer", "Give up a sign-in that waits for approval", "Gave/give up a sign-in to the server {name}"),
      async (context) => {
        await oauth.flow.cancel(signIns.targetOf(context.var.caller, context.req.param("name")));
        return context.json({ cancelled: true });
      },
    )
    .delete(
      "/scopes/:scope/servers/:name/sign-in",
      allow("viewer", "Sign out of a server, and revoke the tokens", "Signed/sign out of the server {name}"),
      async (context) => context.json(await signIns.signOut(context.var.caller, context.req.param("name"))),
    )
    .post(
      "/oauth/finish",
      allow(
        "manage",
        "Finish a sign-in with the address that the browser was sent to",
        "Finished/finish a sign-in[ to the server {server}]",
      ),
      input("json", pasted),
      async (context) => {
        const answer = new URL(context.req.valid("json").url).searchParams;
        const server = await oauth.flow.finish(signIns.bearerOf(context.var.caller), answer);
        context.set("auditNote", { names: { server } });
        return context.json({ server });
      },
    )
    .get(
      "/oauth/callback",
      allow("anyone", "Where an authorization server sends the browser back to"),
      async (context) => {
        const { search, searchParams: answer } = new URL(context.req.url);
        const base = new URL(addresses.baseUrl);
        const hostname = await oauth.flow.panelHostname(answer);
        // A cookie of localhost is not sent to 127.0.0.1. Only the name changes, so the code stays with this server.
        if (
          hostname &&
          hostname !== hostnameOf(context) &&
          isLoopbackHost(base.hostname) &&
          base.protocol === "http:"
        ) {
          base.hostname = hostname;
          return context.redirect(`${base.origin}${CALLBACK_PATH}${search}`);
        }
        const identity = await browser.identify(context);
        return page(
          identity ? await oauth.flow.outcomeOf(signIns.bearerOf(identity.caller), answer) : { problem: NOT_SIGNED_IN },
        );
      },
    );
}
