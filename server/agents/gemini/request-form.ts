import type { RequestForm } from "../kit/request-form.ts";

export const requestForm: RequestForm = {
  tool: (server, { name, description, inputSchema }) =>
    JSON.stringify({ name: `mcp_${server}_${name}`, description, parametersJsonSchema: inputSchema }),
  // Gemini CLI gives each tool a parameter of its own.
  toolTokens: 54,
  server: ({ instructions = "" }) => instructions,
  instructionsTokens: 45,
  resourceTokens: 220,
};
