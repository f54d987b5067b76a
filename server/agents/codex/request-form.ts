import type { RequestForm } from "../kit/request-form.ts";

/** Codex leaves every tool to its own script tool, and gives a server one line. */
export const requestForm: RequestForm = {
  tool: () => "",
  server: ({ name, instructions }) =>
    `- mcp__${name}${instructions ? `: ${instructions.trim().split("\n", 1)[0]}` : ""}\n`,
};
