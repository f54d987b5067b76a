import { expect, test } from "vitest";
import { sentenceOf } from "../../server/team/accounts/audit-sentence.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";
import { join, signInMachine } from "../support/team.ts";

const yard = sharedToolyard();

test("a sentence leaves out what is not known, and a name in it stays text", () => {
  const template = "Made/make a key[ called {label}][, which may manage{manage}]";
  expect(sentenceOf(template, { manage: false }, true)).toBe("Tried to make a key");
  expect(sentenceOf(template, { label: "[$1 {manage}] a/b", manage: true }, false)).toBe(
    "Made a key called [$1 {manage}] a/b, which may manage",
  );
});

test("a machine's repeated reads make one line each, and every refused one is logged", async () => {
  const { toolyard } = yard;
  const member = await join(toolyard, "laptop@example.com");
  for (const name of ["ONE", "TWO"]) await member.put(`/scopes/me/secrets/${name}`, { value: `the value of ${name}` });
  const machines = [await signInMachine(toolyard.url, member, "old"), await signInMachine(toolyard.url, member, "new")];
  const [{ id: before }] = (await toolyard.api.get("/audit")).events;
  for (let round = 0; round < 3; round++) {
    for (const machine of machines)
      for (const path of ["/scopes/me/sync", "/scopes/me/sync/version", "/secrets/ONE", "/secrets/TWO"])
        await machine.get(path);
    await member.request("GET", "/secrets/ONE");
  }
  const { events } = await toolyard.api.get("/audit");
  const reads = [
    "Fetched the entries and access tokens for their own servers",
    "Read the value of their secret ONE",
    "Read the value of their secret TWO",
  ];
  expect(
    events
      .filter(({ id }: any) => id > before)
      .map(({ action }: any) => action)
      .reverse(),
  ).toEqual([...reads, ...reads, ...Array(3).fill("Tried to read the value of their secret ONE")]);
});
