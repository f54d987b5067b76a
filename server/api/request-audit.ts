import type { Context } from "hono";
import type { Identity, Person } from "../domain/people.ts";
import { ToolyardError } from "../domain/errors.ts";
import type { Scope } from "../domain/scope.ts";
import { isJsonObject } from "../domain/tools.ts";
import { clientAddress } from "./client-address.ts";
import type { Services } from "./services.ts";

/** What a route may add to its line of the audit log. `person` is for a route that needs no sign-in. */
export interface AuditNote {
  detail?: string;
  scope?: Scope;
  person?: Person;
}

/** What is known of a request by the time that it is logged. */
export interface Audited {
  identity: Identity;
  scope: Scope;
  auditNote: AuditNote | undefined;
}

/** The only fields of a body whose values are logged. Of any other, only the name is. */
const NAMING_FIELDS = new Set([
  "name",
  "slug",
  "email",
  "role",
  "project",
  "projectRole",
  "server",
  "shared",
  "dryRun",
]);

/** Logs a request that has been answered, if it was carried out or was refused to someone known. */
export async function auditRequest<Env extends { Variables: Audited }>(
  { audit, settings }: Pick<Services, "audit" | "settings">,
  context: Context<Env>,
  summary: string,
  error: unknown,
): Promise<void> {
  const { identity, scope, auditNote = {} }: Partial<Audited> = context.var;
  const person = identity?.caller.person ?? auditNote.person;
  const refused = error instanceof ToolyardError && error.code === "forbidden";
  if (!person || (error && !refused)) return;
  const { scope: slug, ...params } = context.req.param() as Record<string, string>;
  const key = identity?.caller.key;
  await audit.record({
    person,
    via: key ? `${identity.via} ${key.label} (${key.id})` : (identity?.via ?? "link"),
    address: clientAddress(context, settings),
    action: summary.replace(/[.:] .*/, ""),
    detail: auditNote.detail ?? [...Object.values(params), ...fieldsOf(context.req.valid("json" as never))].join(", "),
    refused,
    scope: auditNote.scope ?? scope,
  });
}

function fieldsOf(body: unknown): string[] {
  return Object.entries(isJsonObject(body) ? body : {}).flatMap(([field, value]) => {
    if (isJsonObject(value)) return Object.keys(value).map((inner) => `${field}.${inner}`);
    return NAMING_FIELDS.has(field) ? `${field}: ${String(value)}` : field;
  });
}
