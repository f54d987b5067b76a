import { z } from "zod";
import type { FieldErrors } from "./errors.ts";
import { EXPOSURES } from "./exposure.ts";
import { UPLOADED } from "./rest-api.ts";
import { secretsInText } from "./secrets.ts";
import {
  isLoopbackHost,
  isOverride,
  isSecureUrl,
  MODERN_PROTOCOL,
  OVERRIDE_FIELDS,
  type ServerEntry,
} from "./server-entry.ts";
import { isJsonObject } from "./tools.ts";

const NAME_MAX_CHARS = 100;
const ENTRY_MAX_CHARS = 1024 * 1024;

function webUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

function isCallbackUrl(text: string): boolean {
  const url = webUrl(text);
  return url?.protocol === "http:" && isLoopbackHost(url.hostname) && !url.search && !url.hash;
}

const text = z.string("Must be text, in quotes.");
const filledText = text.refine((value) => value.trim() !== "", "Must not be empty.");
const textMap = z.record(z.string(), text, "Must be an object of names and values.");
export const exposureSchema = z.enum([...EXPOSURES, "codemode-deferred"], `Choose one of ${EXPOSURES.join(", ")}.`);
const privateChannel = text.refine(isSecureUrl, "Enter an https URL, or an http one on localhost.");
const PORT_MESSAGE = "Enter a port from 1 to 65535.";
const TIMEOUT_MESSAGE = "Enter a number of seconds above 0.";

const entrySchema = z.looseObject({
  type: z
    .enum(["stdio", "http", "streamable-http", "sse", "openapi"], "Choose stdio, http, sse or openapi.")
    .optional(),
  command: text.optional(),
  args: z.array(text, "Must be a list of arguments.").optional(),
  env: textMap.optional(),
  cwd: text.optional(),
  url: text.refine(webUrl, "Enter a whole URL that starts with https:// or http://.").optional(),
  headers: textMap.optional(),
  oauth: z
    .looseObject(
      {
        grantType: z
          .enum(["authorization_code", "client_credentials"], "Choose authorization_code or client_credentials.")
          .optional(),
        clientId: text.optional(),
        clientSecret: text.optional(),
        callbackPort: z.int(PORT_MESSAGE).min(1, PORT_MESSAGE).max(65535, PORT_MESSAGE).optional(),
        callbackUrl: text
          .refine(isCallbackUrl, "Enter an http URL on localhost, with no query or fragment.")
          .optional(),
        scope: z.string("Must be one text, with spaces between the scopes.").optional(),
        clientName: filledText.optional(),
        clientRegistration: z.enum(["auto", "dcr", "cimd"], "Choose auto, dcr or cimd.").optional(),
        authServerMetadataUrl: privateChannel.optional(),
        authorizationUrl: privateChannel.optional(),
        tokenUrl: privateChannel.optional(),
      },
      "Must be an object. OAuth works without it, so you can leave it out.",
    )
    .optional(),
  auth: z.looseObject({ provider: filledText }, "Must be an object that names a provider.").optional(),
  enabled: z.boolean("Must be true or false.").optional(),
  description: text.optional(),
  timeout: z.number(TIMEOUT_MESSAGE).positive(TIMEOUT_MESSAGE).optional(),
  protocol: z.enum(["auto", MODERN_PROTOCOL], `Choose auto or ${MODERN_PROTOCOL}.`).optional(),
  exposure: exposureSchema.optional(),
  toolExposure: z
    .record(z.string(), exposureSchema, "Must be an object of tool names or globs, and exposures.")
    .optional(),
});

export function fieldErrorsOf(error: { issues: readonly { path: PropertyKey[]; message: string }[] }): FieldErrors {
  return Object.fromEntries(error.issues.map((issue) => [issue.path.join("."), issue.message]));
}

export function serverNameProblem(name: string): string | undefined {
  if (name === "") return "Enter a name, such as shop-files.";
  if (!/^[A-Za-z0-9_-]+$/.test(name)) return "Use only letters, digits, - and _, such as shop-files.";
  return name.length > NAME_MAX_CHARS ? `Use at most ${NAME_MAX_CHARS} characters.` : undefined;
}

/** Why Pi would refuse an entry, by field; empty when it is valid. Only a project's entry may be an override. */
export function entryProblems(value: unknown, { inProject = false } = {}): FieldErrors {
  if (!isJsonObject(value)) return { "": "A server must be an object with a command or a url." };
  const parsed = entrySchema.safeParse(value);
  if (!parsed.success) return fieldErrorsOf(parsed.error);
  if (JSON.stringify(value).length > ENTRY_MAX_CHARS) return { "": "A server's settings may take at most 1 MiB." };
  const entry: ServerEntry = parsed.data;
  if (inProject && isOverride(entry)) return overrideProblems(entry);
  if (inProject && entry.auth) return { auth: "A provider's credential can be used only by your own servers." };
  if (entry.url !== undefined) return remoteProblems(entry, entry.url);
  if (entry.type !== undefined && entry.type !== "stdio") return { url: "Enter the server's URL." };
  return entry.command?.trim() ? {} : { command: "Enter the program to run, such as npx, or give a URL." };
}

function overrideProblems(entry: ServerEntry): FieldErrors {
  const extra = Object.keys(entry).find((key) => !OVERRIDE_FIELDS.some((field) => field === key));
  return extra ? { [extra]: `Without a command or a url, an entry may set only ${OVERRIDE_FIELDS.join(", ")}.` } : {};
}

/** Why an entry cannot name its OpenAPI document so. */
export function documentProblem(source: unknown): string | undefined {
  if (typeof source !== "string" || !(webUrl(source) || source.startsWith(UPLOADED)))
    return "Enter the URL of its OpenAPI document.";
  // A commit in the path is how people name one version of a document.
  const holdsSecret = !source.startsWith(UPLOADED) && secretsInText(source.replace(/\/[\da-f]{40}\//, "/")).length > 0;
  return holdsSecret ? "That address seems to hold a secret. Download the document, and add it as a file." : undefined;
}

function remoteProblems({ type, auth, oauth = {}, openapi }: ServerEntry, url: string): FieldErrors {
  const withDocument = type === "openapi" && documentProblem(openapi);
  if (withDocument) return { openapi: withDocument };
  if (type !== "openapi" && openapi !== undefined)
    return { type: 'An entry with a document needs the type "openapi".' };
  if (oauth.authorizationUrl && !oauth.tokenUrl) return { "oauth.tokenUrl": "Enter the token URL as well." };
  if (type === "stdio") return { url: "A stdio server has no URL. Remove the url or the type." };
  if (auth && !isSecureUrl(url)) return { url: "A provider's credential needs https, or http on localhost." };
  const callback = oauth.callbackUrl === undefined ? undefined : new URL(oauth.callbackUrl);
  if (callback?.port && oauth.callbackPort && Number(callback.port) !== oauth.callbackPort) {
    return { "oauth.callbackPort": "Must be the port of the callback URL." };
  }
  if (oauth.grantType === "client_credentials") {
    if (!oauth.clientId) return { "oauth.clientId": "Client credentials need the client's ID." };
    if (!oauth.clientSecret) return { "oauth.clientSecret": "Client credentials need the client's secret." };
  }
  const fitsDocument = !oauth.clientId && !oauth.clientName && (callback?.pathname ?? "/callback") === "/callback";
  if (oauth.clientRegistration === "cimd" && !fitsDocument) {
    return { "oauth.clientRegistration": "cimd takes no client ID or client name, and needs the path /callback." };
  }
  return {};
}
