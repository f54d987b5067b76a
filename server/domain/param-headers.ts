import { isExactNumber } from "./json.ts";
import { isJsonObject, type JsonObject } from "./tools.ts";

/** 2026-07-28 lets a tool mark arguments with `x-mcp-header`, to be mirrored in HTTP headers. */
export interface HeaderParam {
  header: string;
  path: string[];
}

export const PARAM_HEADER_PREFIX = "mcp-param-";
const MARK = "x-mcp-header";
const ENCODED = /^=\?base64\?(.*)\?=$/;

/** Undefined when the schema misuses the mark. */
export function headerParamsOf(schema: JsonObject): HeaderParam[] | undefined {
  const marks = JSON.stringify(schema).split(`"${MARK}":`).length - 1;
  if (marks === 0) return [];
  const params: HeaderParam[] = [];
  const visit = ({ properties }: JsonObject, path: string[]): void => {
    for (const [name, property] of Object.entries(isJsonObject(properties) ? properties : {})) {
      if (!isJsonObject(property)) continue;
      const header = property[MARK];
      const isPrimitive = ["string", "integer", "boolean"].includes(property.type as string);
      if (isPrimitive && typeof header === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(header)) {
        params.push({ header: PARAM_HEADER_PREFIX + header.toLowerCase(), path: [...path, name] });
      }
      visit(property, [...path, name]);
    }
  };
  visit(schema, []);
  // Any mark that is not among the valid and distinct ones is a misuse.
  return new Set(params.map(({ header }) => header)).size === marks ? params : undefined;
}

/** Each header with its plain value. An absent or null argument has no header. */
export function paramHeaderValues(params: readonly HeaderParam[], args: unknown): [header: string, value: string][] {
  return params.flatMap(({ header, path }): [string, string][] => {
    const value = path.reduce((inner, name) => (isJsonObject(inner) ? inner[name] : undefined), args);
    return value === undefined || (typeof value === "object" && !isExactNumber(value)) ? [] : [[header, String(value)]];
  });
}

export function encodeHeaderValue(value: string): string {
  const isPlain = /^[\x20-\x7e]+$/.test(value) && value === value.trim() && !ENCODED.test(value);
  return isPlain ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

/** Undefined when the encoding is broken. */
export function decodeHeaderValue(header: string): string | undefined {
  const encoded = ENCODED.exec(header)?.[1];
  if (encoded === undefined) return header;
  const bytes = Buffer.from(encoded, "base64");
  return bytes.toString("base64") === encoded ? bytes.toString() : undefined;
}
