import { join } from "node:path";
import { expect, test } from "vitest";
import { freshToolyard } from "../support/fresh.ts";
import { writeFile } from "../support/scratch.ts";

test("a script may run for longer than Node's fetch waits", async () => {
  const { cli, scratch } = await freshToolyard();
  // Three seconds stand for its five minutes.
  const preload = join(scratch.root, "impatient.mjs");
  writeFile(
    preload,
    `import { Agent, setGlobalDispatcher } from ${JSON.stringify(import.meta.resolve("undici"))};
    setGlobalDispatcher(new Agent({ headersTimeout: 3000, bodyTimeout: 3000 }));`,
  );
  const options = { input: "await sleep(5000); return 'woke';", env: { NODE_OPTIONS: `--import=${preload}` } };
  expect(await cli(["run", "-"], options)).toMatchObject({ code: 0, stdout: expect.stringContaining("woke") });
});

test("a Toolyard that is killed during a script is named as the cause", async () => {
  const { cli, api, stop } = await freshToolyard();
  const running = cli(["run", "-"], { input: "await sleep(60_000);" });
  await expect.poll(async () => (await api.get("/traces")).traces, { timeout: 20_000 }).toHaveLength(1);
  await stop("SIGKILL");
  const { code, stderr } = await running;
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/^Toolyard (stopped answering|at .* cannot be reached).*\n$/),
  ]);
});
