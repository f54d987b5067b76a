import { upgradeFromTwoToThree } from "@scalar/openapi-upgrader/2.0-to-3.0";
import { attempt } from "../../domain/errors.ts";
import { isJsonObject, type JsonObject, listOf, objectOf } from "../../domain/tools.ts";
import { SEPARATOR } from "./api.ts";
import { followed, wordsOf } from "./references.ts";

const SEPARATORS: Record<string, string> = { tsv: "\t", ssv: " ", pipes: "|" };

const members = (holder: unknown): JsonObject[] => Object.values(objectOf(holder)).filter(isJsonObject);

/** A Swagger 2.0 document as OpenAPI 3. What the upgrader would misread is put right first. */
export function fromSwagger(document: JsonObject, origin: string | undefined): JsonObject {
  // Left to itself, the upgrader would send credentials over http.
  if (listOf(document.schemes).length === 0) document.schemes = [origin?.startsWith("http:") ? "http" : "https"];
  /** It upgrades nothing that came from another file. Each place gets a copy, since it changes what it reads. */
  const takeIn = (holder: JsonObject): void => {
    for (const [key, node] of Object.entries(holder))
      if (wordsOf(objectOf(node).$ref).startsWith("#/x-ext/"))
        holder[key] = structuredClone(attempt(() => followed(document, node)) ?? node);
  };
  takeIn(objectOf(document.paths));
  const paths = members(document.paths);
  for (const path of paths) takeIn(path);
  for (const holder of [document, ...paths, ...paths.flatMap(members)]) {
    // An empty list would leave a body with no media type, and so with no argument.
    for (const types of ["consumes", "produces"]) if (String(holder[types]) === "") delete holder[types];
    const parameters = (typeof holder.parameters === "object" ? (holder.parameters ?? {}) : {}) as JsonObject;
    takeIn(parameters);
    for (const [key, parameter] of Object.entries(parameters)) {
      // It gives up the whole document over one parameter with no place. We leave out only its operation.
      if (!isJsonObject(parameter) || !(parameter.in || parameter.$ref)) parameters[key] = { in: "nowhere" };
      else keepListFormat(parameter);
    }
  }
  return upgradeFromTwoToThree(document);
}

/** OpenAPI 3 has no tabs, and only commas in a path or a header. */
function keepListFormat(parameter: JsonObject): void {
  if (parameter.in === "formData") parameter.collectionFormat ??= "csv";
  const format = wordsOf(parameter.collectionFormat);
  if (format === "tsv" || parameter.in === "path" || parameter.in === "header")
    parameter[SEPARATOR] = SEPARATORS[format];
}
