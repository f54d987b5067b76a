import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { agentOf } from "../../../server/agents/agents.ts";
import { readSetup } from "../../../server/agents/connect/agent-setup.ts";
import { planMoves } from "../../../server/agents/connect/server-moves.ts";
import { Machine } from "../../../server/agents/kit/machine.ts";
import { matchesGlob } from "../../../server/domain/exposure.ts";
import { freshScratch } from "../../support/fresh.ts";
import { writeFile } from "../../support/scratch.ts";

vi.mock("../../../server/domain/exposure.ts", { spy: true });

const NOTHING_HELD = {
  ...{ own: [], reachable: [], secret: () => undefined, others: () => [] },
  ...{ takenAs: () => undefined, toolNames: () => [], isOwnGateway: () => false },
};

test("a rule that names one server is not matched against the others", () => {
  const { home } = freshScratch();
  const matchesFor = (count: number) => {
    const names = Array.from({ length: count }, (_, n) => `s${n + 100}`);
    const mcpServers = Object.fromEntries(names.map((command) => [command, { command }]));
    writeFile(join(home, ".claude.json"), { mcpServers });
    const deny = names.map((name) => `mcp__${name}__drop`);
    writeFile(join(home, ".claude/settings.json"), { permissions: { deny } });
    vi.mocked(matchesGlob).mockClear();
    const { moves } = planMoves(readSetup(agentOf("claude-code"), new Machine({}, home), []), NOTHING_HELD);
    expect(moves.map(({ added }) => added?.entry.toolExposure)).toEqual(names.map(() => ({ drop: "hidden" })));
    return vi.mocked(matchesGlob).mock.calls.length;
  };
  expect(matchesFor(20) / matchesFor(2)).toBe(10);
});

test("finding the servers that Toolyard has already reads each secret once, and not once for each pair", () => {
  const { home } = freshScratch();
  const names = Array.from({ length: 40 }, (_, n) => `s${n}`);
  const entryOf = (command: string, TOKEN: string) => ({ command, env: { TOKEN } });
  const mcpServers = Object.fromEntries(names.map((name) => [name, entryOf(name, "the-stored-value")]));
  writeFile(join(home, ".cursor/mcp.json"), { mcpServers });
  const own = names.map((name) => ({ name: `own-${name}`, entry: entryOf(name, "!toolyard secret get TOKEN") }));
  const secret = vi.fn(() => "the-stored-value");
  const { moves } = planMoves(readSetup(agentOf("cursor"), new Machine({}, home), []), {
    ...NOTHING_HELD,
    own: own.map((server) => ({ ...server, options: {} })) as never,
    reachable: own.map((server) => ({ ...server, limits: {} })),
    secret,
  });
  expect(moves.map(({ as }) => as)).toEqual(own.map(({ name }) => name));
  expect(secret).toHaveBeenCalledTimes(names.length);
});
