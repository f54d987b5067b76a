import { zValidator } from "@hono/zod-validator";
import type { MiddlewareHandler } from "hono";
import { z } from "zod";
import { nestsDeeperThan } from "../domain/json-nesting.ts";
import { REQUEST_MAX_LEVELS } from "../gateway/client-request.ts";
import { fieldErrorsOf } from "../domain/entry-rules.ts";
import { invalidFields, ToolyardError } from "../domain/errors.ts";
import { parseJson } from "../domain/json.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";

/** The schema behind each `input` middleware, for the OpenAPI document. */
export const ROUTE_INPUTS = new WeakMap<object, { target: "json" | "query"; schema: z.ZodType }>();

/** Names reach the database unencrypted, and PostgreSQL's text cannot hold a NUL. Other values may have one. */
const NAME_FIELDS = ["name", "label", "folder"];
const NUL_PROBLEM = "A name cannot hold a NUL character.";

/** For the names in a path or a query. `input` checks those in a body. */
export const refuseNulInUrl: MiddlewareHandler = (context, next) => {
  if (context.req.url.includes("%00")) throw new ToolyardError("invalid_input", NUL_PROBLEM);
  return next();
};

/**
 * Parses a request's body or query once, at the edge. A problem is reported by field.
 * `exact` names a field that is on its way to a server, so that its numbers must keep their digits.
 * `ignored` names fields that may be sent though the schema leaves them, or some of theirs, unread.
 */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- Hono infers a route's input from it.
export function input<Target extends "json" | "query", Schema extends z.ZodType>(
  target: Target,
  schema: Schema,
  { exact, ignored = [] }: { exact?: string; ignored?: string[] } = {},
) {
  const isIgnored = (field: string): boolean => ignored.some((name) => `${field}.`.startsWith(`${name}.`));
  // The validator's type for its result cannot be met for a schema that is not yet known, hence `never`.
  const validationFunction = (_: Schema, given: unknown): never => {
    const result = schema.safeParse(given);
    if (!result.success) throw invalidFields(fieldErrorsOf(result.error));
    const withNul = NAME_FIELDS.find((field) => isJsonObject(given) && holdsNul(given[field]));
    if (withNul) throw invalidFields({ [withNul]: NUL_PROBLEM });
    // Left unread, a misspelt `dryRun` would run for real, and a misspelt `server` would make a key for all servers.
    const unread = target === "json" && unreadFields(given, result.data).find((field) => !isIgnored(field));
    if (unread) throw invalidFields({ [unread]: "This request takes no such field. See /api/v1/openapi.json." });
    return result as never;
  };
  const validate = zValidator(
    target,
    schema,
    async ({ data }, context) => {
      if (exact && isJsonObject(data) && data[exact] !== undefined)
        Object.assign(data, { [exact]: parseJson<JsonObject>(await context.req.text())[exact] });
    },
    { validationFunction },
  );
  const middleware: typeof validate = async (context, next) => {
    if (target === "json" && nestsDeeperThan(await context.req.text(), REQUEST_MAX_LEVELS))
      throw new ToolyardError("limit_exceeded", `The request is nested more than ${REQUEST_MAX_LEVELS} levels deep.`);
    // A client may call every request JSON, also one that needs no body.
    const blank = target === "json" && (await context.req.text()) === "" ? schema.safeParse({}) : undefined;
    if (!blank?.success) return validate(context, next);
    context.req.addValidatedData(target, blank.data as object);
    await next();
  };
  ROUTE_INPUTS.set(middleware, { target, schema });
  return middleware;
}

function holdsNul(value: unknown): boolean {
  return typeof value === "string" && value.includes("\0");
}

/** The paths of the fields that a schema left out of its result. */
function unreadFields(given: unknown, read: unknown, path = ""): string[] {
  if (given === read || !(given instanceof Object && read instanceof Object)) return [];
  return Object.entries(given).flatMap(([key, value]) =>
    Object.hasOwn(read, key) ? unreadFields(value, Reflect.get(read, key), `${path}${key}.`) : path + key,
  );
}

/** An object taken as it is, with its key order and unknown keys. Something else checks what is in it. */
export function anyObject<T extends object>(): z.ZodType<T, T> {
  return z.custom<T>(isJsonObject, "Must be an object.").meta({ type: "object" });
}

/** The id of a change or an audit event, which has 32 bits in PostgreSQL. */
export const rowId = z.coerce
  .number()
  .int()
  .min(1)
  .max(2 ** 31 - 1);

export function pageLimit(fallback: number, max: number): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().min(1).max(max).default(fallback);
}
