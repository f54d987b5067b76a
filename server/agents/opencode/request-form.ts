import type { RequestForm } from "../kit/request-form.ts";

/** As OpenCode sends it to a provider that takes OpenAI's form. */
export const requestForm: RequestForm = {
  tool(server, { name, description, inputSchema }) {
    const parameters = { ...inputSchema, additionalProperties: false };
    return JSON.stringify({ type: "function", function: { name: `${server}_${name}`, description, parameters } });
  },
  server: ({ name, instructions }) => (instructions ? `<server name="${name}">\n${instructions}\n</server>\n` : ""),
  instructionsTokens: 12,
  resourceTokens: 277,
};
