import { expect, test, vi } from "vitest";
import { MASK, secretsInText } from "../../server/domain/secrets.ts";
import { maskedDiff } from "../../server/files/masked-diff.ts";

vi.mock("../../server/domain/secrets.ts", { spy: true });

function fileOf(servers: number, changed?: number) {
  const entryOf = (n: number) => ({ args: ["--token", `Qm7vX2pL9wRt${n}`, n === changed ? "after" : "before"] });
  return JSON.stringify(Object.fromEntries(Array.from({ length: servers }, (_, n) => [`s${n}`, entryOf(n)])), null, 2);
}

test.each(["\n", "\r\n"])("only the lines that are shown are searched for secrets, with %j", (newline) => {
  const searchesFor = (servers: number) => {
    vi.mocked(secretsInText).mockClear();
    const [before, after] = [fileOf(servers), fileOf(servers, 2)].map((text) => text.replaceAll("\n", newline));
    const shown = maskedDiff(before!, after!).map(({ text }) => text.trim());
    expect(shown).toEqual(['"--token",', `"${MASK}",`, '"before"', '"after"', "]", "},"]);
    return vi.mocked(secretsInText).mock.calls.length;
  };
  expect(searchesFor(100)).toBe(searchesFor(10));
});

test("a value is masked when its name stands on a line that is not shown", () => {
  const textOf = (last: string) => `{\n"password"\n:\n\n\n"Qm7vX2pL9wRt",\n"${last}": 1\n}`;
  expect(maskedDiff(textOf("a"), textOf("b")).map(({ text }) => text)).toContain(`"${MASK}",`);
});

test("an argument that sets a password is masked to its end", () => {
  const shown = maskedDiff("", JSON.stringify({ args: ["--password=Tr0&ub4dor3"] }));
  expect(shown.map(({ text }) => text)).toEqual([`{"args":["--password=${MASK}"]}`]);
});
