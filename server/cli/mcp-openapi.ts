import { readFile, realpath } from "node:fs/promises";
import { dirname, resolve, sep } from "node:path";
import { answerOf } from "../domain/api-answer.ts";
import { ToolyardError } from "../domain/errors.ts";
import { type ApiCredential, mayHaveParts, servedAt } from "../domain/rest-api.ts";
import type { ServerEntry } from "../domain/server-entry.ts";
import { plural } from "../domain/text.ts";
import { variablesIn } from "../domain/values.ts";
import type { ApiClient } from "./backend.ts";
import { type AdditionSource, plainAddition } from "./mcp-entry.ts";
import { note, readInput } from "./terminal.ts";

const LEFT_TO_BACKEND = "The backend fetches it.";

export const apiAddition: AdditionSource = async (api, param, flags, given) =>
  plainAddition(api, param, flags, (await apiEntry(api, param, { from: flags.openapi ?? "" }, given)).entry);

/** The entry for a REST API. `given` holds what the flags said, and `text` the file where it was read already. */
export async function apiEntry(
  api: ApiClient,
  param: { scope: string },
  { from, text }: { from: string; text?: string },
  given: ServerEntry = {},
): Promise<{ name: string; entry: ServerEntry }> {
  const document = /^https?:\/\//i.test(from) ? from : await withLocalParts(from, text ?? (await readInput(from)));
  const offer = await answerOf(api.scopes[":scope"].openapi.$post({ param, json: { document } }));
  const { credentials, operations, title, warnings, name } = offer;
  const grant = given.oauth && (given.oauth.grantType ?? "authorization_code");
  const signIn = credentials.find(({ oauth }) => oauth && (oauth.grantType ?? "authorization_code") === grant)?.oauth;
  const oauth = signIn && !given.oauth?.authServerMetadataUrl && { oauth: { ...signIn, ...given.oauth } };
  const entry = { ...(offer.entry as ServerEntry), ...given, ...oauth };
  if (!entry.url)
    throw new ToolyardError(
      "invalid_input",
      `The document does not say where the API is. Add it with: toolyard mcp add ${name} --openapi ${from} --url URL`,
    );
  const { length } = servedAt(entry.url, operations);
  note(`${title} has ${plural(length, "operation")}. Its calls go to ${entry.url}.`);
  for (const warning of warnings) note(warning);
  if (!given.headers && !given.oauth && credentials.length > 0)
    note(
      `It takes a credential. To give it one, add it again with one of these:\n${credentials.map(advice).join("\n")}`,
    );
  return { name, entry };
}

function advice({ label, headers, oauth }: ApiCredential): string {
  const flags = Object.entries(headers).map(
    ([name, value]) => `--header '${`${name}=${value}`.replaceAll("'", "'\\''")}'`,
  );
  if (oauth) flags.push("--oauth-client-id ID");
  if (oauth?.grantType) flags.push("--oauth-client-secret SECRET --oauth-grant-type client_credentials");
  const stores = Object.values(headers)
    .flatMap(variablesIn)
    .map((name) => `, after: toolyard secret set ${name}`);
  return `  ${label}: ${flags.join(" ")}${stores.join("")}`;
}

/** The backend reads no files, so the parts of a document are put in here, and only those in its own folder. */
async function withLocalParts(file: string, text: string): Promise<string> {
  if (file === "-" || !mayHaveParts(text)) return text;
  const origin = await realpath(file);
  const { readApi } = await import("../upstream/openapi/read-api.ts");
  const { packed, api } = await readApi({ bytes: Buffer.from(text), origin }, async (address) => {
    if (/^https?:/i.test(address)) throw new Error(LEFT_TO_BACKEND);
    const path = await realpath(resolve(dirname(origin), address));
    if (path.startsWith(dirname(origin) + sep) && /\.(json|ya?ml)$/i.test(path)) return readFile(path, "utf8");
    throw new Error("Only JSON and YAML files in the document's folder are read.");
  });
  for (const warning of api.warnings)
    if (/^The document refers/.test(warning) && !warning.endsWith(LEFT_TO_BACKEND)) note(warning);
  return (await import("../upstream/packing.ts")).unpack(packed);
}
