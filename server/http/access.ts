import type { Context, MiddlewareHandler } from "hono";
import { ToolyardError } from "../model/errors.ts";
import { type Caller, hasProjectRole, mayRunPrograms, type ProjectRole } from "../model/people.ts";
import type { Scope } from "../model/scope.ts";
import type { BrowserSignIn } from "./browser-sign-in.ts";
import type { Credentials, Identity } from "./credentials.ts";
import type { Services } from "./services.ts";

/**
 * What a route demands.
 * - `anyone`: nothing. `key`: any credential, even one that only calls tools.
 * - `manage`: a browser, a local command or a `--manage` key. `account`: the same, but not a project's key.
 * - `admin` and `owner`: an `account` of that role. `local`: a command run by the owner's system user.
 * - With a `:scope` in the path: `use` is any credential for that scope, and a project role is `manage` with that role.
 */
export type Need = "anyone" | "key" | "manage" | "account" | "admin" | "owner" | "local" | "use" | ProjectRole;

export interface ApiEnv {
  Variables: { identity: Identity; caller: Caller; scope: Scope };
}

/** The one middleware that every route starts with. The summary goes into the OpenAPI document. */
export type Allow = (need: Need, summary: string) => MiddlewareHandler<ApiEnv>;

export interface RouteParts extends Services {
  allow: Allow;
  credentials: Credentials;
}

/** What each `allow` middleware was made with. */
export const ROUTE_RULES = new WeakMap<object, { need: Need; summary: string }>();

export function createAllow({ scopes }: Services, credentials: Credentials, browser: BrowserSignIn): Allow {
  async function check(context: Context<ApiEnv>, need: Need): Promise<void> {
    const identity = credentials.bearer((name) => context.req.header(name)) ?? (await browser.identify(context));
    if (!identity)
      throw new ToolyardError("unauthenticated", "Sign in first, or send a key as Authorization: Bearer <key>.");
    const { caller, scope } = credentials.inScope(identity, context.req.param("scope") ?? "me");
    const { person, key, projectOnly } = caller;
    const refuse = (message: string): never => {
      throw new ToolyardError("forbidden", message);
    };
    context.set("identity", identity);
    context.set("caller", caller);
    context.set("scope", scope);
    if (need === "key" || need === "use") return;
    if (key && !key.manage)
      refuse("That key only calls tools. To manage Toolyard, make one with: toolyard key create --manage");
    if (need === "viewer" || need === "editor" || need === "manager") {
      if (!hasProjectRole(scopes.roleOf(person, scope), need))
        refuse(`Only the project's ${need === "editor" ? "editors and managers" : "managers"} can do that.`);
    } else if (need !== "manage" && projectOnly) refuse("That key manages one project only.");
    if (need === "admin" && !mayRunPrograms(person)) refuse("Only the owner and admins can do that.");
    if (need === "owner" && person.role !== "owner") refuse("Only the owner can do that.");
    if (need === "local" && identity.via !== "local")
      refuse("Only the owner can do that, from a terminal on the host.");
  }

  return (need, summary) => {
    const middleware: MiddlewareHandler<ApiEnv> = async (context, next) => {
      if (need !== "anyone") await check(context, need);
      await next();
    };
    ROUTE_RULES.set(middleware, { need, summary });
    return middleware;
  };
}
