import * as fc from "fast-check";
import { expect, test } from "vitest";
import { codemodeDescription } from "../../../server/tools/presentation/codemode-description.ts";
import { WORKSPACE_SUMMARY } from "../../../server/tools/workspace/definitions.ts";
import { serverWith } from "../codemode/script-environment.ts";

test("up to 60 described servers are all named within 2,048 characters, beside any usual tools", () => {
  const descriptions = fc.array(fc.lorem({ maxCount: 60 }), { minLength: 1, maxLength: 60, size: "max" });
  fc.assert(
    fc.property(descriptions, fc.nat(20), fc.constantFrom("", WORKSPACE_SUMMARY), (texts, count, extra) => {
      const servers = texts.map((description, n) => ({ name: `some-server-${n}x`, description }));
      const { tools } = serverWith(
        "shop",
        texts.slice(0, count).map((description, n) => ({ name: `t${n}`, description })),
      );
      const text = codemodeDescription(
        servers,
        tools.map((tool) => ({ tool, resultType: "{ data: string }" })),
        extra,
      );
      expect(text.length).toBeLessThanOrEqual(2048);
      for (const { name } of servers) expect(text).toContain(name);
    }),
    { seed: 20 },
  );
});

test("25 servers keep the start of their descriptions", () => {
  const servers = Array.from({ length: 25 }, (_, n) => ({
    name: `s${n}`,
    description: `Invoices and ${"more ".repeat(40)}`,
  }));
  expect(codemodeDescription(servers, [], "").match(/\(Invoices and more/g)).toHaveLength(25);
});
