import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedToolyard, unruly } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const file = join(yard.scratch.toolyardHome, "mcp.log");
const logged = () => readFileSync(file, "utf8").replace(/^\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "<time> ");

test("messages and stderr go to mcp.log in Pi's line format", async () => {
  const { name, call } = await yard.add(unruly());
  await call("log", { level: "warning", logger: "db", data: "first\nsecond" });
  await call("log", { data: { rows: [1, 2] } });
  await call("log", { stderr: "\x1b[31mred\x1b[0m" });
  await expect
    .poll(logged)
    .toBe(
      `<time> [${name}] warning db: first\n    second\n<time> [${name}] info {"rows":[1,2]}\n<time> [${name}] info stderr: red\n`,
    );
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("noise on stdout goes to the live log, and the server works", async () => {
  const server = await yard.add(unruly("--noisy"));
  expect(await server.call("echo", { text: "fine" })).toEqual({ text: "fine" });
  const { lines } = await yard.toolyard.api.get(`${server.path}/log`);
  expect(lines.slice(0, 4)).toMatchObject(
    ["Starting up...", '{"level":"info"}', "[1, 2", "debug: answering"].map((text) => ({ logger: "stdout", text })),
  );
  await server.call("log", { data: "news" });
  const later = await yard.toolyard.api.get(`${server.path}/log?after=${lines.at(-1).number}`);
  expect(later.lines.map(({ text }: any) => text)).toEqual(["debug: answering", "news", "debug: answering"]);
});

test("secrets are masked in both logs", async () => {
  const secrets = ["literal-8f3a9c2e71", "printed-5b7d0e4a92"];
  const server = await yard.add({
    ...unruly(),
    env: { API_TOKEN: secrets[0], OTHER: "!printf 'printed-%s' 5b7d0e4a92" },
  });
  await server.call("log", { data: { using: secrets } });
  await server.call("log", { stderr: `using ${secrets.join(" ")} end` });
  await expect.poll(logged).toMatch(/stderr: using .* end/);
  const live = JSON.stringify(await yard.toolyard.api.get(`${server.path}/log`));
  expect(live).toContain("using");
  for (const secret of secrets) expect(logged() + live).not.toContain(secret);
});

test("a client of the server's own URL gets the messages of the level that it set", async () => {
  const { client, call } = await (await yard.add(unruly())).connect();
  const heard: unknown[] = [];
  client.setNotificationHandler("notifications/message", ({ params }) => void heard.push(params.data));
  await client.setLoggingLevel("warning");
  for (const level of ["info", "error"]) await call("log", { level, data: level });
  await expect.poll(() => heard).toEqual(["error"]);
});

test("a flood of lines is thinned out, and the log says so", async () => {
  const { command, args } = unruly();
  const server = await yard.add({
    command: "sh",
    args: ["-c", 'yes noise | head -n 200000; exec "$@"', "sh", command, ...args],
  });
  expect(await server.call("echo", { text: "fine" })).toEqual({ text: "fine" });
  const { lines } = await yard.toolyard.api.get(`${server.path}/log`);
  expect(lines.at(-1).number).toBeLessThan(100_000);
  await expect.poll(logged).toContain("warning toolyard: Over 2000 lines came in a second");
});

test("past 5 MiB the file becomes mcp.log.1, and the live log keeps the last lines", async () => {
  const server = await yard.add(unruly());
  await server.call("log", { data: "some words ".repeat(700), times: 750 });
  await server.call("log", { data: "the last line" });
  await expect.poll(() => existsSync(`${file}.1`) && logged()).toContain("the last line");
  expect(statSync(file).size).toBeLessThan(5 * 2 ** 20);
  expect(statSync(`${file}.1`).mode & 0o777).toBe(0o600);
  expect((await yard.toolyard.api.get(`${server.path}/log`)).lines).toHaveLength(500);
});
