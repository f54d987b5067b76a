import { expect, onTestFinished, test, vi } from "vitest";
import { ProcessGroup } from "../../server/upstream/process-group.ts";
import { StdioTransport } from "../../server/upstream/stdio-transport.ts";

vi.mock("../../server/upstream/process-group.ts", { spy: true });

test("servers that start at once start in a turn each, and one that is stopped meanwhile never does", async () => {
  const startedByTurn: number[] = [];
  const started = () => vi.mocked(ProcessGroup).mock.calls.length;
  let timer = setImmediate(function next() {
    startedByTurn.push(started());
    timer = setImmediate(next);
  });
  onTestFinished(() => clearImmediate(timer));
  const program = { command: process.execPath, args: ["--version"], cwd: import.meta.dirname, env: {} };
  const transports = Array.from({ length: 4 }, () => new StdioTransport(program, () => {}));
  const starts = Promise.allSettled(transports.map((transport) => transport.start()));
  await transports[3]!.close();
  expect((await starts).map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "fulfilled", "rejected"]);
  await Promise.all(transports.map((transport) => transport.close()));
  expect([started(), ...new Set(startedByTurn)]).toEqual([3, 1, 2, 3]);
});
