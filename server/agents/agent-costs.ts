import type { ToolDefinition } from "../domain/tools.ts";
import { type MeteredScope, totalOf } from "../tools/cost/meter.ts";
import { sum } from "../tools/cost/sum.ts";
import type { TokenCounter } from "../tools/cost/token-counter.ts";
import { declaredTools } from "../tools/presentation/gateway-tools.ts";
import { AGENTS } from "./agents.ts";
import { ENTRY_NAME } from "./kit/snippets.ts";
import type { OfferedServer, RequestForm } from "./kit/request-form.ts";

/** Counts are remembered by their text, so an edit recounts little. */
const TOOLS_PER_TEXT = 100;

/** The tokens that a scope's servers add to an agent's first request. */
export interface AgentCost {
  agent: string;
  label: string;
  /** It keeps tools' definitions out of its requests by itself, so there is little to save. */
  defersTools: boolean;
  /** With the same servers and tools in the agent's own settings. */
  byItself: number;
  throughToolyard: number;
}

/** What the gateway adds to the tools that it declares. */
interface GatewayWords {
  marked(tool: ToolDefinition): ToolDefinition;
  instructions(declared: ReadonlySet<string>): string | undefined;
}

async function tokensOf(counter: TokenCounter, form: RequestForm, servers: readonly OfferedServer[]): Promise<number> {
  let tokens = 0;
  if (servers.some(({ instructions }) => instructions)) tokens += form.instructionsTokens ?? 0;
  if (servers.some(({ hasResources }) => hasResources)) tokens += form.resourceTokens ?? 0;
  for (const server of servers) {
    const groups = Map.groupBy(server.tools, (_, at) => Math.floor(at / TOOLS_PER_TEXT)).values();
    const texts = groups.map((tools) => tools.map((tool) => form.tool(server.name, tool)).join(""));
    tokens += sum(await counter.count([form.server(server), ...texts])) + server.tools.length * (form.toolTokens ?? 0);
  }
  return tokens;
}

/** For each agent whose requests have been measured. */
export async function agentCosts(
  counter: TokenCounter,
  scope: MeteredScope,
  words: GatewayWords,
): Promise<AgentCost[]> {
  const native = scope.servers.flatMap(({ gateway, listing }): OfferedServer[] => {
    // A hidden tool is no saving, since an agent can turn it off too.
    const tools = gateway?.tools.flatMap(({ exposure, definition }) => (exposure === "hidden" ? [] : definition)) ?? [];
    if (!gateway || tools.length === 0) return [];
    const hasResources = listing?.capabilities.resources !== undefined;
    return [{ name: gateway.name, instructions: listing?.instructions, tools, hasResources }];
  });
  const tools = declaredTools(scope.offer()).map(words.marked);
  const instructions = words.instructions(new Set(tools.map(({ name }) => name)));
  const gateway = { name: ENTRY_NAME, instructions, tools, hasResources: false };
  const ofPi = totalOf(await scope.read());
  const piDefers = scope.servers.some(({ pi }) => pi && !pi.written.has("direct"));
  const costs: AgentCost[] = [];
  for (const { id, label, defersTools = false, requestModel, requestForm } of AGENTS)
    if (requestModel)
      costs.push({ agent: id, label, defersTools: piDefers, byItself: ofPi.pi, throughToolyard: ofPi.gateway });
    else if (requestForm)
      costs.push({
        ...{ agent: id, label, defersTools },
        byItself: await tokensOf(counter, requestForm, native),
        throughToolyard: await tokensOf(counter, requestForm, [gateway]),
      });
  return costs;
}
