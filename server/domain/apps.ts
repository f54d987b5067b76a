import { isJsonObject, type JsonObject, type ToolDefinition } from "./tools.ts";

/** MCP Apps: a tool links to a page that the client shows beside its result, and the page may call tools itself. */
const EXTENSION = "io.modelcontextprotocol/ui";
const OLD_URI_KEY = "ui/resourceUri";

export const APPS_CAPABILITY = { [EXTENSION]: { mimeTypes: ["text/html;profile=mcp-app"] } };

type Audience = "model" | "app";

export function declaresApps({ extensions }: JsonObject): boolean {
  return isJsonObject(extensions) && isJsonObject(extensions[EXTENSION]);
}

function uiOf({ _meta }: ToolDefinition): JsonObject {
  return isJsonObject(_meta?.ui) ? _meta.ui : {};
}

export function appUriOf(definition: ToolDefinition): string | undefined {
  const uri = uiOf(definition).resourceUri ?? definition._meta?.[OLD_URI_KEY];
  return typeof uri === "string" ? uri : undefined;
}

export function isVisibleTo(audience: Audience, definition: ToolDefinition): boolean {
  const { visibility } = uiOf(definition);
  return !Array.isArray(visibility) || visibility.includes(audience);
}

export function onlyFor(audience: Audience, definition: ToolDefinition): ToolDefinition {
  return { ...definition, _meta: { ...definition._meta, ui: { ...uiOf(definition), visibility: [audience] } } };
}

export function withAppUri(definition: ToolDefinition, resourceUri: string): ToolDefinition {
  const { _meta = {} } = definition;
  const old = OLD_URI_KEY in _meta && { [OLD_URI_KEY]: resourceUri };
  return { ...definition, _meta: { ..._meta, ...old, ui: { ...uiOf(definition), resourceUri } } };
}
