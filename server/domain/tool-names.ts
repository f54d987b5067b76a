import { hash } from "node:crypto";

const SCRIPT_NAME_MAX_CHARS = 64;
/** Leaves room for the prefix that a client puts in front. */
const GATEWAY_NAME_MAX_CHARS = 48;
const HASH_CHARS = 8;

export interface ToolNames {
  /** Pi's name for the tool, which scripts use: `mcp__<server>__<tool>`. */
  scriptName: string;
  /** The name that the gateway declares: `<server>__<tool>`. */
  gatewayName: string;
}

export function namespaceOf(server: string): string {
  return `mcp__${server.replaceAll("-", "_")}`;
}

/** Names the tools of one scope. Servers go through it in file order, since the first keeps a contested name. */
export class ToolNamer {
  readonly #scriptNames = new Set<string>();
  readonly #gatewayNames = new Set<string>();

  name(server: string, tools: readonly string[]): ToolNames[] {
    const scriptNames = assign("mcp__", server, tools, SCRIPT_NAME_MAX_CHARS, this.#scriptNames);
    const gatewayNames = assign("", server, tools, GATEWAY_NAME_MAX_CHARS, this.#gatewayNames);
    return scriptNames.map((scriptName, index) => ({ scriptName, gatewayName: gatewayNames[index] ?? scriptName }));
  }
}

function assign(
  prefix: string,
  server: string,
  tools: readonly string[],
  maxChars: number,
  taken: Set<string>,
): string[] {
  const plainNames = tools.map((tool) => `${prefix}${server}__${tool}`.replace(/[^A-Za-z0-9_]/g, "_"));
  const uses = new Map<string, number>();
  for (const plain of plainNames) uses.set(plain, (uses.get(plain) ?? 0) + 1);
  return plainNames.map((plain, index) => {
    const usable = plain.length <= maxChars && uses.get(plain) === 1 && !taken.has(plain);
    const name = usable
      ? plain
      : `${plain.slice(0, maxChars - HASH_CHARS - 1)}_${hash("sha256", `${server}\0${tools[index]}`).slice(0, HASH_CHARS)}`;
    taken.add(name);
    return name;
  });
}

/** What is left of a name without case and punctuation, so that `MCP.Shop.readFile` meets `mcp__shop__read_file`. */
export function looseName(spelling: string): string {
  return spelling.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}
