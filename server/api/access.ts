import { type Context, Hono, type MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import { ToolyardError } from "../domain/errors.ts";
import { type Caller, hasProjectRole, mayRunPrograms, type ProjectRole } from "../domain/people.ts";
import type { BrowserSignIn } from "./browser-sign-in.ts";
import type { Credentials } from "./credentials.ts";
import { type Audited, auditRequest } from "./request-audit.ts";
import type { Services } from "./services.ts";

/**
 * What a route demands.
 * - `anyone`: nothing. `key`: any credential, even one that only calls tools.
 * - `manage`: a browser, a local command, a `--manage` key or a machine. `account`: the same, but not a project's key.
 * - `admin` and `owner`: an `account` of that role. `local`: a command run by the owner's system user.
 * - `machine`: a `local` command, or the credential from `toolyard login`. `browser`: a person signed in to the panel.
 * - With a `:scope` in the path: `use` is any credential for that scope, and a project role is `manage` with that role.
 *   `secrets` is `manager`, and also lets a machine into its person's own scope.
 *
 * A machine changes no configuration: it passes nothing from `editor` up, and `viewer` and `account` only to read.
 */
export type Need =
  | "anyone"
  | "key"
  | "manage"
  | "account"
  | "admin"
  | "owner"
  | "local"
  | "machine"
  | "browser"
  | "use"
  | "secrets"
  | ProjectRole;

export interface ApiEnv {
  Variables: Audited & { caller: Caller };
}

/**
 * The one middleware that every route starts with. The summary goes into the OpenAPI document. `audit` is the route's
 * line in the audit log (see `sentenceOf`), or false for a route that changes nothing though it is no GET.
 */
export type Allow = (need: Need, summary: string, audit?: string | false) => MiddlewareHandler<ApiEnv>;

export const router = (): Hono<ApiEnv> => new Hono<ApiEnv>();

/** All that `api.ts` can hand to a route file. */
export interface ApiParts extends Services {
  allow: Allow;
  credentials: Credentials;
  browser: BrowserSignIn;
}

/** What one route file takes: `allow`, and the parts that it names. */
export type RouteParts<Name extends keyof ApiParts = never> = Pick<ApiParts, "allow" | Name>;

/** The exceptions for a machine: its keys, and its person's own connections. */
const MACHINE_MAY_CHANGE = /\/:scope\/(keys|open|check|servers\/:name\/(reconnect|sign-in(\/attempt)?))$/;

/** What each `allow` middleware was made with. */
export const ROUTE_RULES = new WeakMap<object, { need: Need; summary: string; audit?: string | false }>();

export function createAllow(parts: Pick<ApiParts, "credentials" | "browser" | "scopes" | "audit" | "settings">): Allow {
  const { credentials, browser, scopes } = parts;
  async function check(context: Context<ApiEnv>, need: Need): Promise<void> {
    const identity = credentials.bearer((name) => context.req.header(name)) ?? (await browser.identify(context));
    if (!identity)
      throw new ToolyardError("unauthenticated", "Sign in first, or send a key as Authorization: Bearer <key>.");
    if (identity.via === "oauth")
      throw new ToolyardError("unauthenticated", "That token is for the gateway URL that it was granted for.");
    const { caller, scope } = credentials.inScope(identity, context.req.param("scope") ?? "me");
    context.set("identity", identity);
    context.set("caller", caller);
    context.set("scope", scope);
    const refusal = refusalOf(need, context, scopes.roleOf(caller.person, scope));
    if (refusal) throw new ToolyardError("forbidden", refusal);
  }

  return (need, summary, audit) => {
    const middleware: MiddlewareHandler<ApiEnv> = async (context, next) => {
      let thrown: unknown;
      try {
        if (need !== "anyone") await check(context, need);
        await next();
      } catch (error) {
        throw (thrown = error);
      } finally {
        // A change is logged even where its route has no sentence. Calls are traced instead.
        const line = audit ?? (!isRead(context) && need !== "use" && summary);
        if (line) await auditRequest(parts, context, line, thrown ?? context.error);
      }
    };
    ROUTE_RULES.set(middleware, { need, summary, audit });
    return middleware;
  };
}

function isRead({ req }: Context): boolean {
  return req.method === "GET" || req.method === "HEAD";
}

function refusalOf(need: Need, context: Context<ApiEnv>, role: ProjectRole | undefined): string | false {
  const {
    identity: { via },
    caller: { person, key, projectOnly },
    scope,
  } = context.var;
  if (need === "key" || need === "use") return false;
  if (need === "browser") return via !== "browser" && "Do that in the browser, signed in as yourself.";
  if (need === "local") return via !== "local" && "Only the owner can do that, from a terminal on the host.";
  if (need === "machine")
    return (
      via !== "local" &&
      via !== "machine" &&
      "That takes a terminal on the host, or a machine signed in with: toolyard login"
    );
  if (via === "machine") {
    const passes =
      need === "manage" ||
      ((need === "viewer" || need === "account") && (isRead(context) || MACHINE_MAY_CHANGE.test(routePath(context)))) ||
      (need === "secrets" && scope.kind === "personal");
    return !passes && "A machine's sign-in cannot change that. Use the browser, or a key made with --manage.";
  }
  if (key && !key.manage)
    return "That key only calls tools. To manage Toolyard, make one with: toolyard key create --manage";
  if (need === "manage" || need === "viewer") return false;
  if (need === "editor") return !hasProjectRole(role, need) && "Only the project's editors and managers can do that.";
  if (need === "manager" || need === "secrets") return role !== "manager" && "Only the project's managers can do that.";
  if (projectOnly) return "That key manages one project only.";
  if (need === "admin") return !mayRunPrograms(person) && "Only the owner and admins can do that.";
  return need === "owner" && person.role !== "owner" && "Only the owner can do that.";
}
