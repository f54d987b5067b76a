import { ToolyardError } from "../../domain/errors.ts";
import { ownMember } from "../../domain/json-pointer.ts";
import type { JsonObject } from "../../domain/tools.ts";
import type { Operation, Parameter } from "./api.ts";
import { type Route, takesAnyOf } from "./lookalikes.ts";
import { type Payload, payloadOf } from "./request-body.ts";
import { joinPairs, separated, spell } from "./spelling.ts";

/** A request before any credential is added. Header names are in lower case. */
export interface ApiRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: Payload;
}

const DOT_SEGMENT = /[/\\](\.|%2e){1,2}([/\\]|$)/i;
const CLIMBS_ONCE_DECODED = /(\/|%2f|%5c)\.\.(\/|%2f|%5c|$)/i;

const refusal = (message: string): ToolyardError => new ToolyardError("invalid_arguments", message);

export function requestFor(operation: Operation, base: URL, args: JsonObject, lookalikes: Route[]): ApiRequest {
  const { method, parameters, body } = operation;
  const known = [...parameters.map(({ argument }) => argument), ...(body ? ["body"] : [])];
  // There is nowhere to send it, and a call that went ahead without it might do something else.
  const stray = Object.keys(args).find((name) => !known.includes(name));
  if (stray !== undefined) throw refusal(`There is no argument "${stray}". It takes ${known.join(", ") || "none"}.`);

  const written = (where: Parameter["in"]): [Parameter, string][] =>
    parameters.flatMap((parameter) => {
      const value = ownMember(args, parameter.argument) ?? parameter.preset;
      return parameter.in === where && value !== undefined ? [[parameter, spellParameter(parameter, value)]] : [];
    });
  const inPath = new Map(written("path").map(([{ name }, text]) => [name, text]));
  const [path = "", fixedQuery = ""] = operation.path
    .replace(/\{([^{}]+)\}/g, (_, name: string) => inPath.get(name) || emptyInPath(name))
    .split("?");
  if (DOT_SEGMENT.test(path) || CLIMBS_ONCE_DECODED.test(path))
    throw refusal('"." and ".." cannot be a part of the path.');
  if (takesAnyOf(lookalikes, path))
    throw refusal(`${method} ${path} is another operation of this API. Call that one's tool.`);

  const url = new URL(base);
  url.pathname = (operation.basePath ?? base.pathname).replace(/\/+$/, "") + path;
  url.search = joinPairs([base.search.slice(1), fixedQuery, ...written("query").map(([, text]) => text)]);
  const headers = Object.fromEntries(written("header").map(([{ name }, text]) => [name.toLowerCase(), text]));
  const cookies = written("cookie").map(([, text]) => text.replaceAll("&", "; "));
  if (cookies.length > 0) headers.cookie = cookies.join("; ");
  headers.accept = operation.accept;
  return { method, url, headers, body: body && args.body !== undefined ? payloadOf(body, args.body) : undefined };
}

function spellParameter(parameter: Parameter, value: unknown): string {
  const isHeader = parameter.in === "header";
  const isBare = parameter.style === undefined && (isHeader || parameter.in === "path");
  const text = isBare
    ? spell("", JSON.stringify(value), { style: "simple", explode: false }, { isHeader })
    : spell(parameter.name, separated(value, parameter.separator), parameter, { isHeader });
  if (isHeader && /[^\t -~\x80-\xff]/.test(text))
    throw refusal(`${parameter.argument} goes into a header, which takes one line of Latin letters.`);
  return text;
}

/** Without its last segment, a request for one thing would be one for the whole collection. */
function emptyInPath(name: string): never {
  throw refusal(`${name} is a part of the path, so it cannot be empty.`);
}
