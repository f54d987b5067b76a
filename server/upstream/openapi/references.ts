import { hash } from "node:crypto";
import { resolveLocalReference } from "../../domain/json-pointer.ts";
import { isJsonObject, type JsonObject, objectOf } from "../../domain/tools.ts";

const HOPS_MAX = 50;

/** What a node stands for once its `$ref`s are followed. Anything but an object counts as an empty one. */
export function followed(document: JsonObject, node: unknown): JsonObject {
  for (let hops = 0; isJsonObject(node) && typeof node.$ref === "string"; hops++) {
    const target = hops < HOPS_MAX ? resolveLocalReference(document, node.$ref) : undefined;
    if (target === undefined) throw new Error(`it refers to ${node.$ref}, which the document does not hold`);
    node = target;
  }
  return objectOf(node);
}

export const wordsOf = (value: unknown): string => (typeof value === "string" ? value.trim() : "");

/** Tells apart two things of one name. A count would move when the document grows, and rules and pins go by names. */
export const markOf = (text: string): string => hash("sha256", text).slice(0, 8);
