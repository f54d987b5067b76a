import { expect, test } from "vitest";
import { visibleJson, visibleJsonWithLines } from "../../server/domain/invisible.ts";

test("a text of several lines is shown as lines that hide nothing and cannot pass for fields", () => {
  const value = { 'a\n": "b': ['one\u200b\r\n"path": "safe"\n', "C:\\new"], path: "real" };
  expect(visibleJsonWithLines(value).split("\n")).toEqual([
    "{",
    '  "a\\n\\": \\"b": [',
    "    (3 lines)",
    "      │ one⟨U+200B⟩⟨U+000D⟩",
    '      │ "path": "safe"',
    "      │ ",
    '    "C:\\\\new"',
    "  ],",
    '  "path": "real"',
    "}",
  ]);
  const plain = { "two\nlines": "one\u2028line", count: 1 };
  expect(visibleJsonWithLines(plain)).toBe(visibleJson(plain));
  expect(visibleJsonWithLines({ text: "x\n".repeat(300_000) })).toContain('"text": (300001 lines)');
});
