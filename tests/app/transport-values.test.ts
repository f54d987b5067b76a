import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { toEntry, toValues } from "../../app/s/[scope]/servers/transport-values.ts";

const text = fc.string({ unit: fc.constantFrom("a", "n", " ", "\t", "\n", "\r", '"', "\\", "\u00a0"), maxLength: 6 });
const quoted = text.map((inner) => JSON.stringify(inner));
const awkward = fc.oneof(
  text,
  quoted,
  quoted.map((inner) => JSON.stringify(inner)),
);

describe("a server's form", () => {
  it("gives back every argument, variable and header, although its fields hold only lines", () => {
    const property = fc.property(fc.array(awkward, { minLength: 1 }), awkward, (args, value) => {
      for (const entry of [
        { command: "node", args, env: { A: value } },
        { url: "https://example.com/mcp", headers: { A: value } },
      ]) {
        const values = toValues(entry);
        // A browser turns a carriage return into a line feed, and takes both out of a one-line field.
        expect(values.args).not.toContain("\r");
        expect([...values.env, ...values.headers].join()).not.toMatch(/[\r\n]/);
        expect(toEntry(values)).toEqual(entry);
      }
    });
    fc.assert(property, { seed: 17, numRuns: 2000 });
  });

  it("keeps the quotes of an ordinary argument, and skips blank lines", () => {
    const typed = { ...toValues({ command: "node" }), args: '"exact phrase"\n\n""\n"a\\nb"\nC:\\new\n' };
    expect(toEntry(typed).args).toEqual(['"exact phrase"', "", "a\nb", "C:\\new"]);
  });
});
