import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { stringify as toml } from "smol-toml";
import type { Scratch } from "../support/scratch.ts";
import { AGENTS_DIR } from "./packages.ts";
import { startScriptedModel, type Step } from "./scripted-model.ts";

type Servers = Record<string, { command: string; args: string[] }>;

export interface RealAgent {
  /** As `toolyard connect` names it. */
  id: string;
  /** What it calls itself to an MCP server. */
  client: string;
  /** From the home folder. */
  file: string;
  fileWith(servers: Servers): string | object;
  /** One headless run. With `from` it forks that session, or resumes it where the agent cannot fork. */
  command(modelUrl: string, from?: string): { words: string[]; env: Record<string, string> };
  /** Flags and variables that make it wait for its own servers, and call them without asking. */
  byItself: { words?: string[]; env?: Record<string, string> };
  /** What the model does to call an MCP tool. */
  call(server: string, tool: string, args: object): Step;
}

const PROMPT = "PERSON-WORDS";

export const REAL_AGENTS: RealAgent[] = [
  {
    id: "claude-code",
    client: "claude-code",
    file: ".claude.json",
    fileWith: (mcpServers) => ({ mcpServers }),
    command: (url, from) => ({
      words: ["claude", "-p", PROMPT, ...(from ? ["--resume", from, "--fork-session"] : [])],
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: "dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
    }),
    byItself: {
      words: ["--allowedTools", "mcp__my-notes,mcp__sampler"],
      env: { MCP_CONNECTION_NONBLOCKING: "false", MCP_CONNECT_TIMEOUT_MS: "60000" },
    },
    call: (server, tool, args) => ({ name: `mcp__${server}__${tool}`, args }),
  },
  {
    id: "codex",
    client: "codex-mcp-client",
    file: ".codex/config.toml",
    fileWith: (servers) => `# My servers\n${toml({ mcp_servers: servers })}`,
    command: (url, from) => ({
      words: [
        ...["codex", "exec", "--skip-git-repo-check", "-c", "model_provider=scripted", "-c"],
        `model_providers.scripted={name="scripted",base_url="${url}/v1",env_key="MODEL_KEY",wire_api="responses"}`,
        ...(from ? ["fork", from] : []),
        PROMPT,
      ],
      env: { MODEL_KEY: "dummy" },
    }),
    byItself: { words: ["-c", "mcp_optional_startup_grace_ms=60000"] },
    call: (server, tool, args) => ({
      name: "exec",
      source: `text(await tools.mcp__${server.replaceAll("-", "_")}__${tool.replaceAll("-", "_")}(${JSON.stringify(args)}))`,
    }),
  },
  {
    id: "gemini",
    client: "gemini-cli-mcp-client",
    file: ".gemini/settings.json",
    fileWith: (servers) => ({
      security: { auth: { selectedType: "gemini-api-key" } },
      mcpServers: Object.fromEntries(Object.entries(servers).map(([name, entry]) => [name, { ...entry, trust: true }])),
    }),
    command: (url, from) => ({
      words: ["gemini", "--model", "gemini-2.5-pro", "-p", PROMPT, ...(from ? ["--resume", from] : [])],
      env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy", GEMINI_CLI_TRUST_WORKSPACE: "true" },
    }),
    byItself: {},
    call: (server, tool, args) => ({ name: `mcp_${server}_${tool}`, args }),
  },
  {
    id: "opencode",
    client: "opencode",
    file: ".config/opencode/opencode.json",
    fileWith: (servers) => ({
      $schema: "https://opencode.ai/config.json",
      mcp: Object.fromEntries(
        Object.entries(servers).map(([name, { command, args }]) => [
          name,
          { type: "local", command: [command, ...args] },
        ]),
      ),
    }),
    command(url, from) {
      const options = { baseURL: `${url}/v1`, apiKey: "dummy" };
      const scripted = { npm: "@ai-sdk/openai-compatible", options, models: { model: {} } };
      return {
        words: ["opencode", "run", "--model", "scripted/model", ...(from ? ["--session", from, "--fork"] : []), PROMPT],
        env: {
          OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { scripted } }),
          OPENCODE_DISABLE_MODELS_FETCH: "1",
          OPENCODE_DISABLE_AUTOUPDATE: "1",
          OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
        },
      };
    },
    byItself: {},
    call: (server, tool, args) => ({ name: `${server}_${tool}`, args }),
  },
];

/** Lists every interface of this network namespace, also one that is down. */
function hasOnlyLoopback() {
  const names = readFileSync("/proc/self/net/dev", "utf8").match(/\S+(?=:)/g);
  return names?.join() === "lo";
}

/** Runs the agent once against a model that takes these steps, and gives the requests that the model got. */
export async function converse(
  agent: RealAgent,
  scratch: Scratch,
  steps: Step[],
  { byItself = false, from = undefined as string | undefined } = {},
) {
  if (!hasOnlyLoopback()) throw new Error("Agents run only where loopback is the only network: npm run test:agents");
  const model = await startScriptedModel(steps);
  try {
    const { words, env } = agent.command(model.url, from);
    const more = byItself ? agent.byItself : {};
    const cwd = scratch.shop;
    const PATH = [join(AGENTS_DIR, "node_modules/.bin"), scratch.env.PATH].join(delimiter);
    const child = spawn(words[0]!, [...words.slice(1), ...(more.words ?? [])], {
      cwd,
      env: { ...scratch.env, ...env, ...more.env, PATH, PWD: cwd },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    if (code !== 0 || model.requests.length !== steps.length + 1)
      throw new Error(
        `${agent.id} made ${model.requests.length} requests and exited with ${code}:\n${stdout}${stderr}`,
      );
    return model.requests;
  } finally {
    model.close();
  }
}
