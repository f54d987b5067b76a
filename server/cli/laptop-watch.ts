import { unwatchFile, watchFile } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import { setTimeout as sleep } from "node:timers/promises";
import { type Login, readState, statePath } from "../agents/sync/laptop/laptop-home.ts";
import { linksOf, runLaptopRound, type TeamServer } from "../agents/sync/laptop/laptop-round.ts";
import { answerOf } from "../domain/api-answer.ts";
import { asToolyardError, ToolyardError } from "../domain/errors.ts";
import type { Settings } from "../domain/settings.ts";
import type { Topic } from "../store/changes.ts";
import { loginApi } from "./backend.ts";
import { needsReload, outcomeText, questionText } from "./laptop-report.ts";
import { note, print } from "./terminal.ts";

const TOPICS: readonly Topic[] = ["servers", "status", "secrets", "sign-ins", "keys", "people", "links", "settings"];
const RETRY_FIRST_MS = 500;
const RETRY_MAX_MS = 10_000;
/** Three of the server's keep-alive events. A connection that a sleeping laptop lost ends in no other way. */
const SILENCE_MAX_MS = 45_000;
const WATCH_EVERY_MS = 1000;
/** Timers stand still while a laptop sleeps, and tokens do not. */
const ROUND_EVERY_MS = 60_000;

/** Keeps the files in step until the machine's sign-in ends. It asks nothing, and so approves nothing. */
export async function watchServer(settings: Settings, login: Login, server: TeamServer): Promise<never> {
  let shown = "";
  let retryMs = RETRY_FIRST_MS;
  const round = async (): Promise<number | undefined> => {
    const { files, renewInMs } = await runLaptopRound(settings, server, {});
    const standing = JSON.stringify(files.map(({ written, ...rest }) => rest));
    if (standing !== shown || files.some(needsReload)) {
      for (const question of files.flatMap(({ questions }) => questions)) note(questionText(question));
      print(outcomeText(files));
    }
    if (shown === "") print(`Watching ${login.url}. Stop with Ctrl+C.`);
    [shown, retryMs] = [standing, RETRY_FIRST_MS];
    return renewInMs;
  };
  for (;;) {
    const error = await follow(settings, login, round).catch(asToolyardError);
    if (error.code === "unauthenticated") throw error;
    if (retryMs === RETRY_FIRST_MS) note(`${error.message.replace(/\.?$/, ".")} Trying again until it answers.`);
    shown = "";
    await sleep(retryMs);
    retryMs = Math.min(retryMs * 2, RETRY_MAX_MS);
  }
}

/** Runs a round at once, and after each change on either side, for as long as one event stream lasts. */
async function follow(settings: Settings, login: Login, round: () => Promise<number | undefined>): Promise<never> {
  const stop = new AbortController();
  const silence = setTimeout(() => stop.abort(), SILENCE_MAX_MS);
  const watched = new Set<string>();
  let due = Promise.withResolvers<void>();
  let renewal: NodeJS.Timeout | undefined;
  const wake = (): void => due.resolve();
  try {
    const response = await loginApi(login).events.$get({}, { init: { signal: stop.signal } });
    if (!response.ok) await answerOf(Promise.resolve(response));
    const lines = createInterface({ input: Readable.fromWeb(response.body as ReadableStream) });
    let hasEnded = false;
    for (const event of ["close", "error"]) lines.on(event, () => ((hasEnded = true), wake()));
    lines.on("line", (line) => {
      silence.refresh();
      if (TOPICS.some((topic) => line.includes(`"${topic}"`))) wake();
    });
    while (!hasEnded) {
      const files = linksOf(settings, readState(settings.home, login.url)).map(({ file }) => file);
      for (const path of new Set([statePath(settings.home), ...files]).difference(watched)) {
        watchFile(path, { interval: WATCH_EVERY_MS }, wake);
        watched.add(path);
      }
      renewal = setTimeout(wake, Math.min((await round()) ?? Infinity, ROUND_EVERY_MS));
      await due.promise;
      clearTimeout(renewal);
      due = Promise.withResolvers();
    }
    throw new ToolyardError("server_down", `The connection to ${login.url} has ended.`);
  } finally {
    clearTimeout(silence);
    stop.abort();
    for (const path of watched) unwatchFile(path, wake);
  }
}
