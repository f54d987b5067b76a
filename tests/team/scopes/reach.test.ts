import { expect, test, vi } from "vitest";
import { openParts } from "../../agents/sync/in-process.ts";

test("finding one server works out nothing about the others", async () => {
  const { reach, scopes, owner, add } = await openParts();
  for (const name of ["a", "b", "c"]) await add(name, { command: name });
  const reads = scopes.own(owner).servers.map((server) => {
    const get = vi.fn().mockReturnValue(server.entry);
    Object.defineProperty(server, "entry", { get });
    return get;
  });
  expect(reach.require({ person: owner, scopeId: owner.id }, "b").entry).toEqual({ command: "b" });
  expect(reads.map(({ mock }) => mock.calls.length > 0)).toEqual([false, true, false]);
});
