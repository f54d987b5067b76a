import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { agentOf } from "../../../server/agents/agents.ts";
import { readSetup } from "../../../server/agents/connect/agent-setup.ts";
import { planMoves } from "../../../server/agents/connect/server-moves.ts";
import { Machine } from "../../../server/agents/kit/machine.ts";
import { freshScratch } from "../../support/fresh.ts";
import { writeFile } from "../../support/scratch.ts";

test("finding the servers that Toolyard has already reads each secret once, and not once for each pair", () => {
  const { home } = freshScratch();
  const names = Array.from({ length: 40 }, (_, n) => `s${n}`);
  const entryOf = (command: string, TOKEN: string) => ({ command, env: { TOKEN } });
  const mcpServers = Object.fromEntries(names.map((name) => [name, entryOf(name, "the-stored-value")]));
  writeFile(join(home, ".cursor/mcp.json"), { mcpServers });
  const own = names.map((name) => ({ name: `own-${name}`, entry: entryOf(name, "!toolyard secret get TOKEN") }));
  const secret = vi.fn(() => "the-stored-value");
  const { moves } = planMoves(readSetup(agentOf("cursor"), new Machine({}, home), []), {
    own: own.map((server) => ({ ...server, options: {} })) as never,
    reachable: own.map((server) => ({ ...server, limits: {} })),
    ...{ secret, others: () => [], takenAs: () => undefined, toolNames: () => [], isOwnGateway: () => false },
  });
  expect(moves.map(({ as }) => as)).toEqual(own.map(({ name }) => name));
  expect(secret).toHaveBeenCalledTimes(names.length);
});
