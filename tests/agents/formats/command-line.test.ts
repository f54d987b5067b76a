import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { joinCommandLine, splitCommandLine } from "../../../server/agents/kit/command-line.ts";

const words = fc.array(fc.string({ unit: fc.constantFrom(..."aC:.\\/ \n'\"$`^#*&;|<>~!=“–é") }));

test.each([
  ["x $HOME ${A:-b} *.ts #fff", ["x", "$HOME", "${A:-b}", "*.ts", "#fff"]],
  [
    'x C:\\new\\$tmp "D:\\Shared Data\\" \\\\host\\share .\\a',
    ["x", "C:\\new\\$tmp", "D:\\Shared Data\\", "\\\\host\\share", ".\\a"],
  ],
  ['x a\\ b "c\\"d" \'\' C:\\\\e', ["x", "a b", 'c"d', "", "C:\\e"]],
  ["x <your key> http://a/?b=1&c=2 # note", ["x", "<your key>", "http://a/?b=1&c=2"]],
  ["x \\\r\n y ^\n z", ["x", "y", "z"]],
])("splits %j", (text, expected) => expect(splitCommandLine(text)).toEqual(expected));

test.each(["x 'y", "x | y", "x && y", "x > log"])("refuses %j", (text) => {
  expect(() => splitCommandLine(text)).toThrow(expect.objectContaining({ code: "invalid_input" }));
});

test("splitting undoes joining", async () => {
  await fc.assert(
    fc.property(words, (list) => void expect(splitCommandLine(joinCommandLine(list))).toEqual(list)),
    { seed: 3, numRuns: 1000 },
  );
});

test("a real shell reads joined words back", async () => {
  const list = (await fc.sample(words, { seed: 4, numRuns: 100 })).flat();
  const printed = execFileSync("sh", ["-c", `printf '%s\\0' ${joinCommandLine(list)}`], { encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(list);
});
