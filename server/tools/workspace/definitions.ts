import type { OwnTool } from "../catalog/call-origin.ts";
import { type JsonObject, textOf, type ToolResult } from "../../domain/tools.ts";

export type WorkspaceToolName = "read" | "write" | "edit" | "bash";

const PATH_MAX_CHARS = 4096;
/** Linux takes at most 128 KiB as one argument. */
const COMMAND_MAX_CHARS = 100_000;
const TIMEOUT_MAX_SECONDS = 24 * 60 * 60;
const EDITS_MAX = 1000;

/** For the `codemode` tool's description, where every word is paid for in every request. */
export const WORKSPACE_SUMMARY =
  "Workspace tools, for one folder; they throw on failure: tools.read({path, offset?, limit?}) gives the text, " +
  "tools.write({path, content}), tools.edit({path, edits: [{oldText, newText}]}), " +
  "and the real shell tools.bash({command, timeout?}) gives {output, exit_code}.";

const text = { type: "string" };
const path = { type: "string", minLength: 1, maxLength: PATH_MAX_CHARS };
const object = (properties: JsonObject, ...required: string[]): JsonObject => ({
  type: "object",
  properties,
  required,
});
// Shared by every workspace, since a compiled schema is cached by its identity.
const SCHEMAS = {
  read: object({ path, offset: { type: "integer", minimum: 0 }, limit: { type: "integer", minimum: 1 } }, "path"),
  write: object({ path, content: text }, "path", "content"),
  edit: object(
    {
      path,
      edits: {
        type: "array",
        items: object({ oldText: text, newText: text }, "oldText", "newText"),
        maxItems: EDITS_MAX,
      },
      oldText: text,
      newText: text,
    },
    "path",
  ),
  bash: object(
    {
      command: { type: "string", maxLength: COMMAND_MAX_CHARS },
      timeout: { type: "number", minimum: 0.001, maximum: TIMEOUT_MAX_SECONDS, description: "In seconds" },
    },
    "command",
  ),
};

const changesFiles = { readOnlyHint: false, destructiveHint: true, openWorldHint: false };
const asText = { type: "string", value: textOf };

function textOrImage(result: ToolResult): unknown {
  const image = result.content.find(({ type }) => type === "image");
  return image ? { ...image, note: textOf(result) } : textOf(result);
}

/**
 * The four tools, with Pi's names and shapes. Each description names the folder, so an approval does not outlast a change
 * of folder. What a script gets is made from `content`, so a hook that rewrites the text is obeyed.
 */
export function workspaceDefinitions(
  folder: string,
): Record<WorkspaceToolName, Pick<OwnTool, "definition" | "inScripts">> {
  return {
    read: {
      definition: {
        name: "read",
        description: `Read a text file or an image in ${folder}. It gives up to 2,000 lines or 50 KiB; offset is the first line, from 1.`,
        inputSchema: SCHEMAS.read,
        annotations: { readOnlyHint: true, openWorldHint: false },
      },
      inScripts: {
        type: 'string | { type: "image"; data: string; mimeType: string; note: string }',
        value: textOrImage,
      },
    },
    write: {
      definition: {
        name: "write",
        description: `Create or overwrite a file in ${folder}, with any folders that it needs.`,
        inputSchema: SCHEMAS.write,
        annotations: { ...changesFiles, idempotentHint: true },
      },
      inScripts: asText,
    },
    edit: {
      definition: {
        name: "edit",
        description: `Replace exact text in a file in ${folder}. Each oldText must be in the original file once, and overlap no other.`,
        inputSchema: SCHEMAS.edit,
        annotations: { ...changesFiles, idempotentHint: false },
      },
      inScripts: asText,
    },
    bash: {
      definition: {
        name: "bash",
        description: `Run a command in a real shell, which starts in ${folder} and is not confined to it. Use it to list and search files. It resolves for any exit code, and ends background jobs.`,
        inputSchema: SCHEMAS.bash,
        annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
      },
      inScripts: {
        type: "{ output: string; truncated: boolean; exit_code: number; wall_time_seconds: number }",
        value: (result) => ({ ...(result.structuredContent as JsonObject), output: textOf(result) }),
      },
    },
  };
}
