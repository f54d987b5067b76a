import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { plural, shorten, withoutAccents } from "../../domain/text.ts";
import { type JsonObject, listOf, objectOf } from "../../domain/tools.ts";
import { pack } from "../packing.ts";
import type { Api, Operation } from "./api.ts";
import { credentialsOf } from "./credentials.ts";
import { type Found, Operations, placeOf } from "./operations.ts";
import { followed, wordsOf } from "./references.ts";
import { ToolNames } from "./tool-names.ts";

const METHODS = ["get", "head", "post", "put", "patch", "delete", "options"];
const OPERATIONS_MAX = 10_000;
const TOOLS_MAX_CHARS = 64 * 1024 * 1024;
const PAGE_CHARS = 256 * 1024;
const DESCRIPTION_MAX_CHARS = 1000;
/** Stands for wherever the document was found, while relative URLs are compared. */
const HERE = "https://document.invalid";
const AUTHORIZATION = { type: "apiKey", in: "header", name: "Authorization" };

/** A fault in one operation costs that operation and a warning. */
export function describeApi(document: JsonObject, warnings: string[]): Api {
  const attempt = <T>(what: string, read: () => T): T[] => {
    try {
      return [read()];
    } catch (error) {
      warnings.push(`${what} is left out: ${messageOf(error)}.`);
      return [];
    }
  };
  const found: Found[] = [];
  for (const [path, given] of Object.entries(objectOf(document.paths))) {
    const [item = {}] = path.startsWith("x-") ? [] : attempt(path, () => followed(document, given));
    for (const method of METHODS.filter((each) => item[each]))
      for (const operation of attempt(path, () => followed(document, item[method])))
        found.push({ method: method.toUpperCase(), path, item, operation });
  }
  if (found.length > OPERATIONS_MAX)
    throw new ToolyardError("limit_exceeded", "A document may have 10,000 operations. Split this one.");
  const schemes = new Map(
    Object.entries(objectOf(objectOf(document.components).securitySchemes)).flatMap(([name, scheme]) =>
      attempt(`The security scheme ${name}`, () => [name, followed(document, scheme)] as const),
    ),
  );
  const keys = [...schemes.values()].filter(({ type }) => type === "apiKey");
  const names = new ToolNames(document, found);
  const reader = new Operations(
    document,
    names,
    keys.map((key) => placeOf(String(key.in), String(key.name))),
  );
  const ownServer = ({ operation, item }: Found): string | undefined => serverOf(operation) ?? serverOf(item);
  const serverUrl = serverOf(document) ?? found.map(ownServer).find(Boolean) ?? "/";

  const operations: Api["operations"] = [];
  const pages: string[] = [];
  const page: string[] = [];
  const endPage = (): number => pages.push(pack(`[${page.splice(0).join()}]`));
  let chars = 0;
  for (const each of found) {
    attempt(`${each.method} ${each.path}`, () => {
      const { operation, tool } = reader.read(each, whereabouts(ownServer(each), serverUrl));
      const json = JSON.stringify(tool);
      operations.push(operation);
      if (chars > (pages.length + 1) * PAGE_CHARS) endPage();
      page.push(json);
      chars += json.length;
    });
    if (chars > TOOLS_MAX_CHARS)
      throw new ToolyardError("limit_exceeded", "This document's tools would take over 64 MiB. Split it.");
  }
  endPage();
  if (found.length === 0) warnings.push("The document has no operations to call.");
  for (const [host, { length }] of Map.groupBy(operations, ({ host }) => host))
    if (host)
      warnings.push(
        `The document puts ${plural(length, "operation")} on ${host}, which takes a server with its base URL there.`,
      );
  if (reader.asksForAuthorization) schemes.set("Authorization header", AUTHORIZATION);

  const { title, version, description } = objectOf(document.info);
  const name = nameFor(wordsOf(title));
  const demands = [document.security, ...found.map(({ operation }) => operation.security)];
  return {
    ...{ name, serverUrl, operations, pages, warnings },
    toolNames: names.given,
    title: shorten(wordsOf(title), DESCRIPTION_MAX_CHARS) || name,
    version: typeof version === "number" ? String(version) : wordsOf(version),
    description: shorten(wordsOf(description), DESCRIPTION_MAX_CHARS),
    credentials: credentialsOf(schemes, demands, name),
  };
}

/** The first server, with the defaults of its variables. Its https twin is taken where there is one. */
function serverOf(holder: JsonObject): string | undefined {
  const urls = listOf(holder.servers).map((server) => {
    const { url, variables } = objectOf(server);
    return (wordsOf(url) || "/").replace(/\{([^{}]+)\}/g, (whole, name: string) =>
      String(objectOf(objectOf(variables)[name]).default ?? whole),
    );
  });
  return urls.find((url) => url === urls[0]?.replace(/^http:/, "https:")) ?? urls[0];
}

/** For an operation that names a server of its own. */
function whereabouts(own: string | undefined, main: string): Pick<Operation, "basePath" | "host"> {
  if (own === undefined || own === main) return {};
  const base = URL.parse(main, HERE) ?? new URL(HERE);
  const url = URL.parse(own, base.href);
  if (!url?.host) throw new Error(`its server, ${own}, is no URL`);
  return { basePath: url.pathname.replace(/\/+$/, ""), ...(url.host !== base.host && { host: url.host }) };
}

function nameFor(title: string): string {
  const words = withoutAccents(title.toLowerCase()).match(/[a-z0-9]+/g) ?? [];
  const telling = words.filter((word) => !/^(api|rest|openapi|swagger|the|v?\d+)$/.test(word));
  return telling.slice(0, 3).join("-").slice(0, 40) || "api";
}
