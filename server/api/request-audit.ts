import type { Context } from "hono";
import { ToolyardError } from "../domain/errors.ts";
import type { Identity, Person } from "../domain/people.ts";
import { type Scope, slugOf } from "../domain/scope.ts";
import type { JsonObject } from "../domain/tools.ts";
import { sentenceOf } from "../team/accounts/audit-sentence.ts";
import { clientAddress } from "./client-address.ts";
import type { Services } from "./services.ts";

/** What a route may add to its line of the audit log. */
export interface AuditNote {
  /** For the sentence, besides what the path and the body name. */
  names?: Record<string, string | boolean | undefined>;
  /** Takes the sentence's place. */
  action?: string;
  detail?: string;
  /** The project whose log gets the line, or several. By default, the one in the path. */
  scope?: Scope | Scope[];
  /** Who acted, for a route that needs no sign-in. */
  person?: Person;
  isLogged?: boolean;
}

/** What is known of a request by the time that it is logged. */
export interface Audited {
  identity: Identity;
  scope: Scope;
  auditNote: AuditNote | undefined;
}

/** These say how an edit is merged, and not what it changes. */
const MERGE_FIELDS = new Set(["id", "revision", "base", "choices", "seen", "accepted"]);
const NESTING_FIELDS = new Set(["entry", "options"]);

/** Logs a request that has been answered, if it was carried out or was refused to someone known. */
export async function auditRequest<Env extends { Variables: Audited }>(
  { audit, settings }: Pick<Services, "audit" | "settings">,
  context: Context<Env>,
  template: string,
  error: unknown,
): Promise<void> {
  const { identity, scope, auditNote: note = {} }: Partial<Audited> = context.var;
  const person = identity?.caller.person ?? note.person;
  const refused = error instanceof ToolyardError && error.code === "forbidden";
  if (!person || note.isLogged || (error && !refused)) return;
  const body: JsonObject = context.req.valid("json" as never) ?? {};
  const params = context.req.param() as Record<string, string>;
  const slug = scope ? slugOf(scope) : params.scope;
  const names = {
    ...body,
    ...params,
    ...note.names,
    fields: fieldsOf(body),
    scope: slug ? `the project ${slug}` : "their own servers",
  };
  const key = identity?.caller.key;
  const entry = {
    ...{ person, refused, detail: note.detail, address: clientAddress(context, settings) },
    via: key ? `${identity.via} ${key.label} (${key.id})` : (identity?.via ?? "link"),
    action: note.action ?? sentenceOf(template, names, refused),
    isRoutine: context.req.method === "GET" && !refused,
  };
  const scopes = [note.scope ?? scope].flat();
  for (const scope of scopes.length > 0 ? scopes : [undefined]) await audit.record({ ...entry, scope });
}

/** For a request whose effect must not come before its line. */
export async function auditNow<Env extends { Variables: Audited }>(
  parts: Pick<Services, "audit" | "settings">,
  context: Context<Env>,
  note: AuditNote & { action: string },
): Promise<void> {
  context.set("auditNote", note);
  await auditRequest(parts, context, note.action, undefined);
  context.set("auditNote", { isLogged: true });
}

function fieldsOf(body: JsonObject): string {
  const changed = Object.entries(body).filter(([field]) => !MERGE_FIELDS.has(field));
  return changed.flatMap(([field, value]) => (NESTING_FIELDS.has(field) ? Object.keys(value ?? {}) : field)).join(", ");
}
