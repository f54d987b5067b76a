import { headOf } from "../../domain/text.ts";
import type { RequestForm } from "../kit/request-form.ts";

/** Of a server's instructions, and of a tool's description. */
const TEXT_MAX_CHARS = 2048;

/** Claude Code lists a tool by its name alone, unless the tool asks to be always loaded. */
export const requestForm: RequestForm = {
  tool(server, { name: own, description = "", inputSchema, _meta }) {
    const name = `mcp__${server}__${own}`;
    return _meta?.["anthropic/alwaysLoad"]
      ? JSON.stringify({ name, description: headOf(description, TEXT_MAX_CHARS), input_schema: inputSchema })
      : `${name}\n`;
  },
  server: ({ name, instructions }) => (instructions ? `## ${name}\n${headOf(instructions, TEXT_MAX_CHARS)}\n\n` : ""),
  instructionsTokens: 24,
  resourceTokens: 20,
};
