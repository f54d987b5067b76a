import { runInNewContext } from "node:vm";
import { attempt } from "../../domain/errors.ts";
import { isRoughlyOver } from "../../domain/json-writer.ts";
import { rounded } from "../../domain/json.ts";
import { headWithin } from "../../domain/text.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";

const NOTE_KEY = "toolyard/cut";
/** Each level measures all that is below it. */
const DEPTH_MAX = 12;
/** An object with more keys than can each have this much is a table, and loses its last rows. */
const FIELD_MIN_BYTES = 64;
const NOTE_PLACES_MAX = 8;
/** A schema can make checking exponential. */
const CHECK_MAX_MS = 500;
/** Far past every limit here, so that nothing longer has to be written out to be measured. */
const MEASURED_MAX_BYTES = 1024 * 1024;

export function jsonBytes(value: unknown): number {
  if (isRoughlyOver(value, MEASURED_MAX_BYTES)) return MEASURED_MAX_BYTES;
  return value === undefined ? 0 : Buffer.byteLength(JSON.stringify(value));
}

/**
 * The start of a value that is too long, with a note inside that says so: some clients show a model nothing else.
 * Undefined when no such value satisfies the schema.
 */
export async function shortenWithin(
  value: unknown,
  schema: JsonObject,
  note: string,
  maxBytes: number,
): Promise<JsonObject | undefined> {
  const start = startOf(value, maxBytes - jsonBytes({ [NOTE_KEY]: note }), 0);
  if (!isJsonObject(start) || jsonBytes({ ...start, [NOTE_KEY]: note }) > maxBytes) return undefined;
  const candidates = [
    { ...start, [NOTE_KEY]: note },
    ...placesForNote(start).map((path) => withNoteAt(start, path, note) as JsonObject),
  ];
  // What clients check results with.
  const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/client/validators/ajv");
  const choose = (): JsonObject | undefined => {
    const check = new AjvJsonSchemaValidator().getValidator(rounded(schema) as JsonObject);
    return candidates.find((candidate) => check(rounded(candidate)).valid);
  };
  return attempt(() => runInNewContext("choose()", { choose }, { timeout: CHECK_MAX_MS }) as JsonObject | undefined);
}

/** Texts and lists lose their ends. Whatever fits stays as it is. */
function startOf(value: unknown, maxBytes: number, depth: number): unknown {
  if (typeof value === "string") return startOfText(value, maxBytes);
  if (depth > DEPTH_MAX) return value;
  if (Array.isArray(value)) return leading(value, maxBytes, (first) => startOf(first, maxBytes - 2, depth + 1));
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value);
  if (entries.length * FIELD_MIN_BYTES > maxBytes && entries.length > FIELD_MIN_BYTES)
    return Object.fromEntries(
      leading(entries, maxBytes, ([key, first]) => [key, startOf(first, maxBytes / 2, depth + 1)]),
    );
  // From the smallest field up, each takes at most an equal share of what is left.
  const fields = entries.map(([key, inner]) => ({ key, inner, bytes: jsonBytes(inner) }));
  let left = maxBytes - entries.reduce((sum, [key]) => sum + jsonBytes(key) + 2, 2);
  for (const [index, field] of fields.toSorted((a, b) => a.bytes - b.bytes).entries()) {
    const share = Math.floor(left / (fields.length - index));
    if (field.bytes > share) field.inner = startOf(field.inner, share, depth + 1);
    left -= field.bytes > share ? jsonBytes(field.inner) : field.bytes;
  }
  return Object.fromEntries(fields.map(({ key, inner }) => [key, inner]));
}

function leading<Item>(items: readonly Item[], maxBytes: number, shortenFirst: (first: Item) => Item): Item[] {
  let left = maxBytes - 2;
  const end = items.findIndex((item) => (left -= jsonBytes(item) + 1) < 0);
  return end === 0 ? [shortenFirst(items[0] as Item)] : items.slice(0, end < 0 ? undefined : end);
}

function startOfText(text: string, maxBytes: number): string {
  let head = headWithin(text, Math.max(Math.floor(maxBytes) - 5, 0));
  // Escapes make a text longer in JSON.
  while (head !== "" && jsonBytes(head) > maxBytes - 3)
    head = headWithin(head, Math.floor(Buffer.byteLength(head) * 0.9));
  return head.length < text.length ? `${head}…` : text;
}

type Path = (string | number)[];

/** For a schema that allows no further field: the texts that could end in the note. The longest is likely prose. */
function placesForNote(value: unknown): Path[] {
  const places = (inner: unknown, path: Path): { path: Path; length: number }[] => {
    if (typeof inner === "string") return [{ path, length: inner.length }];
    if (Array.isArray(inner)) return places(inner.at(-1), [...path, inner.length - 1]);
    return isJsonObject(inner) ? Object.entries(inner).flatMap(([key, field]) => places(field, [...path, key])) : [];
  };
  return places(value, [])
    .sort((a, b) => b.length - a.length)
    .slice(0, NOTE_PLACES_MAX)
    .map(({ path }) => path);
}

function withNoteAt(value: unknown, [step, ...rest]: Path, note: string): unknown {
  if (step === undefined) return `${String(value)} ${note}`;
  if (Array.isArray(value)) return value.with(step as number, withNoteAt(value[step as number], rest, note));
  return { ...(value as JsonObject), [step]: withNoteAt((value as JsonObject)[step], rest, note) };
}
