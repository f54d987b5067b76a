import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { marked, type Tokens } from "marked";
import { expect, onTestFinished } from "vitest";
import { createScratch, ROOT, writeFile } from "../support/scratch.ts";
import { TOOLYARD_BIN } from "../support/toolyard.ts";

const SHOWN_HOME = "/home/you";
const SHOWN_URL = "http://127.0.0.1:4747";

/**
 * The programs on the reader's PATH. `toolyard` takes a free port in place of 4747. `npm` and `npx` need no registry:
 * they take the MCP servers from this checkout, and know no other package.
 */
const PROGRAMS = {
  toolyard: `case "$1" in serve | doctor) set -- "$@" --port 0 ;; esac
exec node "${TOOLYARD_BIN}" "$@"`,
  npx: `[ "$1" = -y ] && package="${ROOT}/node_modules/$2" && shift 2 && exec node "$package/dist/index.js" "$@"`,
  npm: `[ "$1 $2 $4" = "install --prefix --ignore-scripts" ] && mkdir -p "$3/node_modules/.bin" &&
ln -s "$(realpath -e "${ROOT}/node_modules/$5/dist/index.js")" "$3/node_modules/.bin/mcp-\${5#*/}"`,
};

/** A page's `sh` blocks, each with the lines of the `text` block that follows it. */
export function examplesOf(page: string) {
  const tokens = marked.lexer(readFileSync(join(ROOT, page), "utf8")).filter(({ type }) => type !== "space");
  const codeOf = (token: object | undefined, language: string) =>
    (token as Tokens.Code | undefined)?.lang === language ? (token as Tokens.Code).text : undefined;
  return tokens.flatMap((token, index) => {
    const commands = codeOf(token, "sh");
    return commands ? [{ commands, shown: codeOf(tokens[index + 1], "text")?.split("\n") ?? [] }] : [];
  });
}

/** The shown lines must be printed whole and in order, with others between them. `…` stands for any text. */
export function firstMissing(shown: string[], printed: string) {
  const squeezed = (line: string) => line.trim().replace(/\s+/g, " ");
  const lines = printed.split("\n").map(squeezed).values();
  return shown.find((line) => {
    const pattern = new RegExp(`^${squeezed(line).split("…").map(RegExp.escape).join(".*")}$`);
    return !lines.some((candidate) => pattern.test(candidate));
  });
}

/**
 * Someone who follows a page on a scratch machine, block by block. A block's first line may name another terminal, or
 * say that its last command fails. The test fails unless it has run every block.
 */
export function readerOf(page: string, examples = examplesOf(page)) {
  const scratch = createScratch();
  const { home } = scratch;
  const bin = join(scratch.root, "bin");
  for (const [name, script] of Object.entries(PROGRAMS)) {
    writeFile(join(bin, name), `#!/bin/sh\n${script}\n`);
    chmodSync(join(bin, name), 0o755);
  }
  writeFile(join(home, ".gitconfig"), "[user]\nname = Reader\nemail = reader@example.com\n");
  // Without these two, Toolyard's folder and Pi's follow HOME, as they do for a reader.
  const { TOOLYARD_HOME: _home, PI_CODING_AGENT_DIR: _agentDir, ...defaults } = scratch.env;
  const env = { ...defaults, PATH: bin + delimiter + scratch.env.PATH };
  const running = new Map<number, Promise<unknown>>();
  let url = SHOWN_URL;

  onTestFinished(async () => {
    for (const pid of running.keys()) process.kill(-pid, "SIGTERM");
    await Promise.all(running.values());
    scratch.remove();
  });

  function start(beginning: string) {
    const { commands = "", shown = [] } = examples.shift() ?? {};
    expect(commands, `The next block of ${page}`).toContain(beginning);
    const terminal = join(scratch.root, /^# In the (\w+)'s terminal/.exec(commands)?.[1] ?? "reader");
    const lines = commands.replaceAll(SHOWN_URL, url).split("\n");
    if (lines[0] === "# This fails.") lines.push(`${lines.pop()} && exit 100 || [ $? = 1 ]`);
    const script = [
      `exec 2>&1; [ -e "${terminal}" ] && . "${terminal}"; set -e -o pipefail`,
      ...lines,
      `{ export -p; echo "cd '$PWD'"; } > "${terminal}"`,
    ].join("\n");
    const shell = spawn("bash", ["-c", script], { cwd: home, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    let output = "";
    shell.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    const ended = once(shell, "close").finally(() => running.delete(shell.pid!));
    running.set(shell.pid!, ended);

    const checkOutput = () => {
      const printed = output.replaceAll(home, SHOWN_HOME).replaceAll(url, SHOWN_URL);
      expect(firstMissing(shown, printed), `${commands}\nprinted:\n${printed}`).toBeUndefined();
      return output;
    };
    return {
      checkOutput,
      /** Resolves to the first match in what it prints, and fails if it ends first. */
      async printed(pattern: RegExp) {
        while (!pattern.test(output) && running.has(shell.pid!))
          await Promise.race([once(shell.stdout, "data"), ended]);
        expect(output).toMatch(pattern);
        return pattern.exec(output)![0];
      },
      async finished() {
        expect((await ended)[0], `${commands}\nprinted:\n${output}`).toBe(0);
        return checkOutput();
      },
    };
  }

  return {
    scratch,
    env,
    start,
    /** Runs the next block, which must hold these words, and checks its exit code and the output that the page shows. */
    run: (words: string) => start(words).finished(),
    /** Runs `toolyard serve` on a free port, which later blocks then use in place of 4747. */
    async serve() {
      const server = start("toolyard serve");
      url = new URL(await server.printed(/http\S+\/signin#\S+\n/)).origin;
      server.checkOutput();
      return url;
    },
    expectEnd: () => expect(examples, `Blocks of ${page} that were not run`).toEqual([]),
  };
}

export type Reader = ReturnType<typeof readerOf>;
