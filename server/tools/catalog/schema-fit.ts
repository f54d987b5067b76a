import { distance } from "fastest-levenshtein";
import { nestsDeeperThan } from "../../domain/json-nesting.ts";
import { ownMember, resolveLocalReference } from "../../domain/json-pointer.ts";
import { isJsonNumber, parseJson } from "../../domain/json.ts";
import { isJsonObject, type JsonObject, listOf } from "../../domain/tools.ts";
import { remembered } from "../../domain/objects.ts";
import { attempt } from "../../domain/errors.ts";

/** A few milliseconds of work. What is left after that is for the server to judge. */
const STEPS_MAX = 100_000;
const LEVELS_MAX = 400;
const PROBLEMS_MAX = 5;
const RESPELLED_LEVELS_MAX = 32;
const NAME_MAX_CHARS = 64;

export interface Problem {
  path: (string | number)[];
  text: string;
}

/** `value` is the one that was given, unless something in it was repaired. */
export type Fit = { value: unknown; problems?: undefined } | { problems: Problem[] };

const TYPES = new Map<unknown, (value: unknown) => boolean>([
  ["string", (value) => typeof value === "string"],
  ["boolean", (value) => typeof value === "boolean"],
  ["null", (value) => value === null],
  ["number", isJsonNumber],
  ["integer", (value) => isJsonNumber(value) && Math.trunc(+value) === +value],
  ["array", Array.isArray],
  ["object", isJsonObject],
]);

const REQUIRED = "is required";
const OUT_OF_STEPS = Symbol();

/**
 * Holds a value against a JSON Schema of any draft, and finds fault only where every reading of it would.
 * Servers often ignore a field that they do not know and clamp a number, so those count only when `strict`.
 * A validator library would not do: it tries each branch of a recursive union afresh, and its coercion changes valid values.
 */
export function fitToSchema(schema: JsonObject, value: unknown, { strict }: { strict: boolean }): Fit {
  try {
    return new Fitting(schema, strict).fit(schema, value, 0);
  } catch (thrown) {
    if (thrown === OUT_OF_STEPS) return { value };
    throw thrown;
  }
}

class Fitting {
  readonly #root: JsonObject;
  readonly #strict: boolean;
  /** Only a reference can bring one schema to one value twice. */
  #referred: Map<unknown, Map<unknown, Fit>> | undefined;
  #steps = 0;

  constructor(root: JsonObject, strict: boolean) {
    this.#root = root;
    this.#strict = strict;
  }

  fit(schema: unknown, value: unknown, level: number): Fit {
    this.#spend(level > LEVELS_MAX ? Infinity : 1);
    if (schema === false) return wrong("is not allowed");
    // An inner $id changes what the references below it mean.
    if (!isJsonObject(schema) || (level > 0 && "$id" in schema && schema !== this.#root)) return { value };
    // Many schemas that allow null forget it in their list of values.
    if (value === null && (schema.nullable === true || listOf(schema.type).includes("null"))) return { value };
    if ("$ref" in schema) return this.#reference(resolveLocalReference(this.#root, schema.$ref), value, level + 1);

    const problem = this.#kindProblem(schema, value) ?? (this.#strict ? boundProblem(schema, value) : undefined);
    if (problem) return wrong(problem);
    let fit: Fit = Array.isArray(value)
      ? this.#list(schema, value, level + 1)
      : isJsonObject(value)
        ? this.#object(schema, value, level + 1)
        : { value };
    // Since so much is left unchecked here, the branches of a oneOf may overlap.
    if (!fit.problems && schema.anyOf) fit = this.#union(listOf(schema.anyOf), fit.value, level + 1);
    if (!fit.problems && schema.oneOf) fit = this.#union(listOf(schema.oneOf), fit.value, level + 1);
    for (const part of listOf(schema.allOf)) if (!fit.problems) fit = this.fit(part, fit.value, level + 1);
    return fit;
  }

  #reference(target: unknown, value: unknown, level: number): Fit {
    const known = remembered((this.#referred ??= new Map<unknown, Map<unknown, Fit>>()), target, () => new Map());
    if (!known.has(value)) {
      // A schema that comes back to itself says nothing more.
      known.set(value, { value });
      known.set(value, this.fit(target, value, level));
    }
    return known.get(value) as Fit;
  }

  #kindProblem(schema: JsonObject, value: unknown): string | undefined {
    const types = Array.isArray(schema.type) ? (schema.type as unknown[]) : [schema.type];
    const allowed = "const" in schema ? [schema.const] : listOf(schema.enum);
    this.#spend((types.length + allowed.length) / 16);
    if (types.length > 0 && !types.some((type) => TYPES.get(type)?.(value) ?? true))
      return `must be ${types.join(" or ")}`;
    if (allowed.length === 0 || allowed.some((one) => mayEqual(one, value))) return undefined;
    const listed = JSON.stringify(allowed);
    this.#spend(listed.length / 16);
    return `must be one of ${listed}`;
  }

  #union(branches: unknown[], value: unknown, level: number): Fit {
    const repaired: unknown[] = [];
    const failed: Problem[][] = [];
    for (const branch of branches) {
      const fit = this.fit(branch, value, level);
      if (fit.problems) failed.push(fit.problems);
      else if (fit.value === value) return fit;
      else repaired.push(fit.value);
    }
    if (repaired.length === 0 && failed.length > 0) return { problems: nearestMiss(failed) };
    // Branches that would repair it in different ways leave it in doubt.
    return {
      value: repaired.length > 0 && repaired.every((one) => this.#same(one, repaired[0])) ? repaired[0] : value,
    };
  }

  #list({ items, prefixItems }: JsonObject, list: unknown[], level: number): Fit {
    if (items === undefined && prefixItems === undefined) return { value: list };
    const first = listOf(prefixItems ?? items);
    const problems: Problem[] = [];
    let repaired: unknown[] | undefined;
    for (let index = 0; index < list.length && problems.length < PROBLEMS_MAX; index++) {
      const fit = this.#member(first[index] ?? items, list[index], level);
      if (fit.problems) problems.push(...under(index, fit.problems));
      else if (fit.value !== list[index]) (repaired ??= this.#copy(list))[index] = fit.value;
    }
    return problems.length > 0 ? { problems: problems.slice(0, PROBLEMS_MAX) } : { value: repaired ?? list };
  }

  #object(schema: JsonObject, object: JsonObject, level: number): Fit {
    const { properties } = schema;
    const others = "patternProperties" in schema ? undefined : schema.additionalProperties;
    const keys = Object.keys(object);
    const problems: Problem[] = [];
    let changes: Map<string, unknown> | undefined;
    this.#spend(keys.length / 16);
    for (const key of keys) {
      if (problems.length >= PROBLEMS_MAX) break;
      const given = object[key];
      if (given === undefined) continue;
      const own = ownMember(properties, key);
      const fit =
        own === undefined && others === false
          ? this.#stranger(schema, object, key)
          : this.#member(own ?? others, given, level);
      // Models write null for a field that they mean to leave out.
      if (fit.problems && given === null) (changes ??= new Map()).set(key, undefined);
      else if (fit.problems) problems.push(...under(key, fit.problems));
      else if (fit.value !== given) (changes ??= new Map()).set(key, fit.value);
    }
    for (const key of listOf(schema.required)) {
      this.#spend(1);
      if (typeof key !== "string" || (changes?.has(key) ? changes.get(key) : ownMember(object, key)) !== undefined)
        continue;
      if (!this.#mayBeLeftOut(ownMember(properties, key), level)) problems.push({ path: [key], text: REQUIRED });
    }
    if (problems.length > 0) return { problems: problems.slice(0, PROBLEMS_MAX) };
    if (!changes) return { value: object };
    const members = this.#copy(keys).map((key) => [key, changes.has(key) ? changes.get(key) : object[key]]);
    return { value: Object.fromEntries(members.filter(([, member]) => member !== undefined)) };
  }

  /** Only a value that is wrong as it stands is tried in another spelling. */
  #member(schema: unknown, value: unknown, level: number): Fit {
    const fit = this.fit(schema, value, level);
    if (!fit.problems) return fit;
    if (typeof value === "string") this.#spend(value.length / 64);
    for (const other of respellings(value)) {
      const second = this.fit(schema, other, level);
      if (!second.problems) return second;
    }
    return fit;
  }

  /** A server that ignored `dry_run` for `dryRun` would do the real thing. */
  #stranger({ properties }: JsonObject, object: JsonObject, key: string): Fit {
    const names = Object.keys(isJsonObject(properties) ? properties : {});
    this.#spend(1 + 4 * names.length);
    const meant = names.find((name) => !Object.hasOwn(object, name) && isMisspelling(key, name));
    if (meant) return wrong(`is not one of its arguments (did you mean "${meant}"?)`);
    return this.#strict ? wrong("is not one of its arguments") : { value: object[key] };
  }

  /** Generators mark a field as required though the server has a default for it, or takes it for null. */
  #mayBeLeftOut(schema: unknown, level: number): boolean {
    return !this.#strict && (this.#hasDefault(schema, 0) || !this.fit(schema, null, level).problems);
  }

  #hasDefault(schema: unknown, level: number): boolean {
    this.#spend(1);
    if (!isJsonObject(schema) || level > 4) return false;
    const parts = [schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf);
    parts.push(resolveLocalReference(this.#root, schema.$ref));
    return "default" in schema || parts.some((part) => this.#hasDefault(part, level + 1));
  }

  /** Repairs copy only what they change, so this stops wherever both left a part alone. */
  #same(a: unknown, b: unknown): boolean {
    if (a === b || (isJsonNumber(a) && isJsonNumber(b))) return true;
    if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
    const keys = Object.keys(a);
    this.#spend(keys.length);
    return (
      keys.length === Object.keys(b).length && keys.every((key) => this.#same(ownMember(a, key), ownMember(b, key)))
    );
  }

  #copy<T>(list: T[]): T[] {
    this.#spend(list.length / 16);
    return [...list];
  }

  #spend(steps: number): void {
    if ((this.#steps += steps) > STEPS_MAX) throw OUT_OF_STEPS;
  }
}

/** What else a value can be written as, with nothing lost: "2" and 2, "true" and true, JSON text and what it spells. */
function respellings(value: unknown): unknown[] {
  if (value === 0 || value === 1) return [String(value), value === 1];
  if (isJsonNumber(value) || typeof value === "boolean") return [String(value)];
  if (typeof value !== "string" || !/^(true$|false$|-?\d\S*$|\s*[[{])/.test(value)) return [];
  return attempt(() => (nestsDeeperThan(value, RESPELLED_LEVELS_MAX) ? [] : [parseJson(value)])) ?? [];
}

/** The problems of the branch that the value got furthest into. */
function nearestMiss(failed: Problem[][]): Problem[] {
  const depthOf = (problems: Problem[]): number =>
    Math.max(...problems.map(({ path, text }) => path.length - (text === REQUIRED ? 0.5 : 0)));
  const nearest = failed.reduce((best, one) =>
    (depthOf(one) - depthOf(best) || best.length - one.length) > 0 ? one : best,
  );
  if (depthOf(nearest) > 0) return nearest;
  const texts = [...new Set(failed.flat().map(({ text }) => text))].slice(0, PROBLEMS_MAX);
  return [{ path: [], text: texts.join(" or ").replaceAll(" or must be ", " or ") }];
}

function boundProblem(schema: JsonObject, value: unknown): string | undefined {
  const [size, low, high, unit] = isJsonNumber(value)
    ? [+value, schema.minimum, schema.maximum, ""]
    : typeof value === "string"
      ? [value.length, schema.minLength, schema.maxLength, " characters long"]
      : [Array.isArray(value) ? value.length : NaN, schema.minItems, schema.maxItems, " items long"];
  if (typeof low === "number" && size < low) return `must be at least ${low}${unit}`;
  return typeof high === "number" && size > high ? `must be at most ${high}${unit}` : undefined;
}

function mayEqual(a: unknown, b: unknown): boolean {
  if (isJsonNumber(a) || isJsonNumber(b)) return isJsonNumber(a) && isJsonNumber(b) && +a === +b;
  return a === b || (typeof a === "object" && typeof b === "object" && a !== null && b !== null);
}

function isMisspelling(given: string, name: string): boolean {
  if (Math.max(given.length, name.length) > NAME_MAX_CHARS) return false;
  const [a = "", b = ""] = [given, name].map((text) => text.toLowerCase().replace(/[_\s-]/g, ""));
  return distance(a, b) <= Math.min(Math.floor(b.length / 4), 2);
}

function wrong(text: string): Fit {
  return { problems: [{ path: [], text }] };
}

function under(key: string | number, problems: Problem[]): Problem[] {
  return problems.map(({ path, text }) => ({ path: [key, ...path], text }));
}
