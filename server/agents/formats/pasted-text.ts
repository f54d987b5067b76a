import { attempt, ToolyardError } from "../../domain/errors.ts";
import type { AgentId } from "../agents.ts";
import { findInDocument } from "./config-documents.ts";
import { lineAt, type Passage, readJson, readToml } from "../../files/config-syntax.ts";
import { dialectOf, type Findings } from "./found-server.ts";
import { findAddCommands, findBareServers } from "./shell-commands.ts";

const FENCE = /^\s*(?:```|~~~)[^`]*$/;
const TOML_LINE = /^[^\S\n]*(?:\[[^\S\n]*["'“]?mcp_servers\b|mcp_servers[^\S\n]*[.=])/m;
const JSON_OPENING = /^\s*(?:\{|\[\s*[{\]]|\/[/*]|["“”][^"“”\n]*["“”]\s*:)/;
/** The same at the start of a later line, or a brace after the colon that ends a sentence. */
const JSON_AFTER_PROSE = /^[^\S\n]*(?:\{|["“”][^"“”\n]*["“”][^\S\n]*:)|(?<=\w: )\{(?=\s*["“])/m;
const PROSE_LINE = /^\s*$|^(?!true|false|null)[\p{L}#][^{}[\]]*$/u;

/** The code blocks of Markdown, or the whole text when it has none. */
function passagesOf(text: string): Passage[] {
  const lines = text.split("\n");
  const fences = lines.flatMap((line, index) => (FENCE.test(line) ? [index] : []));
  const between = (from: number, to?: number): Passage => ({
    text: lines.slice(from, to).join("\n"),
    firstLine: from + 1,
  });
  const [first] = fences;
  // The instructions in Codex's own file may hold code blocks.
  if (first === undefined || attempt(() => readToml(between(0)))) return [between(0)];
  // A selection may have caught only the closing fence.
  if (fences.length === 1) return [between(0, first), between(first + 1)];
  return fences.flatMap((fence, index) => (index % 2 === 0 ? [between(fence + 1, fences[index + 1])] : []));
}

function jsonFrom(passage: Passage, start: number): Passage {
  const lines = passage.text.slice(start).split("\n");
  const end = lines.findLastIndex((line) => !PROSE_LINE.test(line)) + 1;
  return { text: lines.slice(0, end).join("\n"), firstLine: lineAt(passage, start) };
}

function findInPassage(passage: Passage, from?: AgentId): Findings {
  const { text } = passage;
  if (JSON_OPENING.test(text)) return findInDocument(readJson(jsonFrom(passage, 0)), from);
  if (TOML_LINE.test(text) || dialectOf(from ?? "unknown").isToml) return findInDocument(readToml(passage), from);
  const commands = findAddCommands(passage);
  const start = commands.servers.length > 0 ? -1 : text.search(JSON_AFTER_PROSE);
  return start < 0 ? commands : findInDocument(readJson(jsonFrom(passage, start)), from);
}

/** Finds the servers in a file, a README or a shell session. A broken code block does not lose the others. */
export function findServers(text: string, from?: AgentId): Findings & { warnings: string[] } {
  const passages = passagesOf(text);
  const failures: ToolyardError[] = [];
  const hasServers = ({ servers }: Findings): boolean => servers.length > 0;
  let findings = passages
    .flatMap((passage) => {
      try {
        return [findInPassage(passage, from)];
      } catch (error) {
        if (!(error instanceof ToolyardError) || error.code !== "invalid_input") throw error;
        failures.push(error);
        return [];
      }
    })
    .filter(hasServers);
  if (findings.length === 0 && failures[0]) throw failures[0];
  // A README is full of other commands and links, so these count only when there is nothing better.
  if (findings.length === 0)
    findings = passages
      .filter(({ text }) => !JSON_OPENING.test(text))
      .map(findBareServers)
      .filter(hasServers);
  return {
    label: [...new Set(findings.map(({ label }) => label))].join(", "),
    servers: findings.flatMap(({ servers }) => servers),
    warnings: failures.map(({ message }) => `A code block was passed over. ${message}`),
  };
}
