import { schemaToType } from "../../../server/domain/declarations.ts";
import { ownMember, resolveLocalReference } from "../../../server/domain/json-pointer.ts";
import { isJsonObject, type JsonObject } from "../../../server/domain/tools.ts";
import type { Step } from "./script-paths.ts";

export interface SchemaField {
  name: string;
  isRequired: boolean;
  part: SchemaPart;
}

/** What a JSON Schema says of one value inside it. Local `$ref`s are followed, and the members of a union pooled. */
export class SchemaPart {
  readonly #root: JsonObject;
  readonly #given: unknown[];
  readonly #schemas: JsonObject[];

  constructor(root: JsonObject, given: unknown[] = [root]) {
    this.#root = root;
    this.#given = given;
    // A set visits what is added meanwhile, and each schema once, so a cycle ends.
    const found = new Set(given.filter(isJsonObject));
    for (const { $ref, anyOf, oneOf, allOf } of found)
      for (const inner of [resolveLocalReference(this.#root, $ref), anyOf, oneOf, allOf].flat())
        if (isJsonObject(inner)) found.add(inner);
    this.#schemas = [...found];
  }

  at([step, ...rest]: Step[]): SchemaPart {
    if (step === undefined) return this;
    const inner = this.#schemas.map(({ properties, additionalProperties, prefixItems, items }) => {
      if (typeof step === "string") return ownMember(properties, step) ?? additionalProperties;
      if (typeof step !== "number") return undefined;
      return (
        ownMember(prefixItems, step) ??
        (Array.isArray(items) ? ownMember(items, step) : (items ?? additionalProperties))
      );
    });
    return new SchemaPart(this.#root, inner.filter(isJsonObject)).at(rest);
  }

  fields(): SchemaField[] {
    const names = this.#schemas.flatMap(({ properties }) => (isJsonObject(properties) ? Object.keys(properties) : []));
    const required = new Set(this.#schemas.flatMap((schema) => schema.required));
    return [...new Set(names)].map((name) => ({ name, isRequired: required.has(name), part: this.at([name]) }));
  }

  /** The values that the schema names. */
  values(): unknown[] {
    const values = this.#schemas.flatMap((schema): unknown[] => {
      if ("const" in schema) return [schema.const];
      if (Array.isArray(schema.enum)) return schema.enum;
      return [schema.type].flat().includes("boolean") ? [true, false] : [];
    });
    return [...new Set(values)];
  }

  type(): string {
    const { $defs, definitions } = this.#root;
    const anyOf = this.#given.map((schema) => resolveLocalReference(this.#root, ownMember(schema, "$ref")) ?? schema);
    return schemaToType({ $defs, definitions, anyOf }, { noteChars: 0, objectDepth: 1 });
  }

  description(): string | undefined {
    return this.#schemas.map(({ description }) => description).find((text) => typeof text === "string");
  }
}
