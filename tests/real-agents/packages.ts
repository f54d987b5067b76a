import { homedir } from "node:os";
import { join } from "node:path";

export const AGENT_PACKAGES = {
  "@anthropic-ai/claude-code": "2.1.358",
  "@openai/codex": "0.177.4",
  "@google/gemini-cli": "0.72.0",
  "opencode-ai": "1.19.5",
};

/** Outside the checkout, since they take over a gigabyte and `npm ci` would delete them. */
export const AGENTS_DIR =
  process.env.TEST_AGENTS_DIR ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "toolyard-ci/agents");
