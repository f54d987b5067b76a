import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../support/scratch.ts";

/** The code block of docs/library.md whose first line names this file. */
export function documented(file: string) {
  const page = readFileSync(join(ROOT, "docs/library.md"), "utf8");
  const block = page.split("```").find((text) => text.startsWith(`js\n// ${file}\n`));
  if (!block) throw new Error(`docs/library.md has no ${file}.`);
  return block.slice("js\n".length);
}
