import { join } from "node:path";
import { expect, test } from "vitest";
import { freshToolyard } from "../support/fresh.ts";
import { writeFile } from "../support/scratch.ts";

test("a script may run for longer than Node's fetch waits", async () => {
  const { cli, scratch } = await freshToolyard();
  // Two seconds stand for its five minutes.
  const preload = join(scratch.root, "impatient.mjs");
  writeFile(
    preload,
    `import { Agent, setGlobalDispatcher } from ${JSON.stringify(import.meta.resolve("undici"))};
    setGlobalDispatcher(new Agent({ headersTimeout: 2000, bodyTimeout: 2000 }));`,
  );
  const options = { input: "await sleep(4000); return 'woke';", env: { NODE_OPTIONS: `--import=${preload}` } };
  expect(await cli(["run", "-"], options)).toMatchObject({ code: 0, stdout: expect.stringContaining("woke") });
});
