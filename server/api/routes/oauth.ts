import { type Context, Hono } from "hono";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import { isLoopbackHost, usesClientCredentials, usesOAuth } from "../../domain/server-entry.ts";
import { callbackPage, type Outcome } from "../../upstream/oauth/callback-page.ts";
import { CALLBACK_PATH, CLIENT_DOCUMENT_PATH, clientDocument } from "../../upstream/oauth/clients.ts";
import type { Bearer } from "../../upstream/oauth/server-sign-in-flow.ts";
import { serverSignInId, type ServerSignInTarget } from "../../upstream/oauth/target.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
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

function signInTarget({ person }: Pick<Caller, "person">, { scope, name, entry }: ReachedServer): ServerSignInTarget {
  return { person, scope, name, entry: { url: entry.url ?? "" } };
}

/** Outside `/api/v1`, since its URL is Toolyard's client ID at other people's servers. */
export function clientDocumentRoute({ addresses }: Pick<Services, "addresses">) {
  return new Hono().get(CLIENT_DOCUMENT_PATH, (context) => {
    const document = clientDocument(addresses.baseUrl);
    return document ? context.json(document) : context.notFound();
  });
}

export function oauthRoutes(
  parts: RouteParts<"oauth" | "reach" | "catalogs" | "connections" | "launcher" | "addresses" | "browser">,
) {
  const { allow, oauth, reach, catalogs, connections, launcher, addresses, browser } = parts;

  const serverOf = (caller: Caller, name: string) => {
    const server = reach.require(caller, name);
    const { entry } = server;
    if (!usesOAuth(entry)) {
      const why = entry.auth
        ? `it uses the credential of Pi's provider "${entry.auth.provider}"`
        : usesClientCredentials(entry)
          ? "it signs in by itself, with client credentials"
          : entry.url
            ? "it has an Authorization header"
            : "it is a local server";
      throw new ToolyardError(
        "conflict",
        `"${name}" ${usesClientCredentials(entry) ? "takes no person's sign-in" : "does not use OAuth"}: ${why}.`,
      );
    }
    return {
      target: signInTarget(caller, server),
      connection: catalogs.view(caller).server(name)?.connection,
      resolve: () => launcher.oauthTarget(connections.targetOf(caller, server)),
    };
  };
  /** Scopes share a sign-in by name and URL, so a project's key could otherwise replace or end a personal one. */
  const assertMayChange = async ({ person, projectOnly }: Caller, target: ServerSignInTarget): Promise<void> => {
    if (!projectOnly) return;
    const own = reach.serversOf({ person, scopeId: person.id }).filter(({ entry }) => usesOAuth(entry));
    const ownTargets = own.map((server) => signInTarget({ person }, server));
    if (await oauth.isWithheld(target, ownTargets))
      throw new ToolyardError(
        "forbidden",
        `A project's key cannot change its holder's sign-in to "${target.name}", which may be in use elsewhere. Use the browser.`,
      );
  };
  const bearerOf = ({ person }: Caller): Bearer => ({
    person,
    resolve: (scopeId, name) => serverOf({ person, scopeId }, name).resolve(),
  });
  const hostnameOf = (context: Context): string => new URL(context.req.url).hostname;
  const page = (outcome: Outcome): Response => {
    const { body, ...init } = callbackPage(outcome);
    return new Response(body, init);
  };

  return new Hono<ApiEnv>()
    .get(
      "/scopes/:scope/sign-ins",
      allow("viewer", "The caller's sign-in to each server that can use OAuth"),
      async (context) => {
        const { caller } = context.var;
        const servers = reach.serversOf(caller).filter(({ entry }) => usesOAuth(entry));
        const signIns = await Promise.all(
          servers.map(async (server) => ({
            server: server.name,
            ...(await oauth.status(signInTarget(caller, server))),
          })),
        );
        return context.json({ signIns });
      },
    )
    .get("/scopes/:scope/servers/:name/sign-in", allow("viewer", "The caller's sign-in to a server"), async (context) =>
      context.json(await oauth.status(serverOf(context.var.caller, context.req.param("name")).target)),
    )
    .post(
      "/scopes/:scope/servers/:name/sign-in",
      allow("viewer", "Begin a sign-in, and get the page to approve it on"),
      input("query", z.object({ from: z.enum(["panel", "command"]).default("panel") })),
      async (context) => {
        const { caller, identity } = context.var;
        const { target, connection, resolve } = serverOf(caller, context.req.param("name"));
        await assertMayChange(caller, target);
        // The server's refusal says where its metadata is, and which scopes it wants.
        await connection?.warm();
        const hostname = hostnameOf(context);
        const started = await oauth.flow.start(await resolve(), {
          isLocalCommand: identity.via === "local" && context.req.valid("query").from === "command",
          panelHostname: identity.via === "browser" && isLoopbackHost(hostname) ? hostname : undefined,
        });
        return context.json(started);
      },
    )
    .delete(
      "/scopes/:scope/servers/:name/sign-in/attempt",
      allow("viewer", "Give up a sign-in that waits for approval"),
      async (context) => {
        await oauth.flow.cancel(serverOf(context.var.caller, context.req.param("name")).target);
        return context.json({ cancelled: true });
      },
    )
    .delete(
      "/scopes/:scope/servers/:name/sign-in",
      allow("viewer", "Sign out of a server, and revoke the tokens"),
      async (context) => {
        const { target, resolve } = serverOf(context.var.caller, context.req.param("name"));
        await assertMayChange(context.var.caller, target);
        const using = () =>
          connections
            .all()
            .filter(
              ({ state, target: { person, server } }) =>
                state !== "stopped" &&
                usesOAuth(server.entry) &&
                serverSignInId(signInTarget({ person }, server)) === serverSignInId(target),
            );
        // Sessions are ended while the token still opens the door.
        const live = using();
        await Promise.all(live.map((connection) => connection.stop()));
        const result = await oauth.signOut(target, resolve);
        await Promise.all([...new Set([...live, ...using()])].map((connection) => connection.reconnect()));
        return context.json(result);
      },
    )
    .post(
      "/oauth/finish",
      allow("manage", "Finish a sign-in with the address that the browser was sent to"),
      input("json", pasted),
      async (context) => {
        const answer = new URL(context.req.valid("json").url).searchParams;
        return context.json({ server: await oauth.flow.finish(bearerOf(context.var.caller), answer) });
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
          identity ? await oauth.flow.outcomeOf(bearerOf(identity.caller), answer) : { problem: NOT_SIGNED_IN },
        );
      },
    );
}
