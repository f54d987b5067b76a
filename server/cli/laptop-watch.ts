import { setTimeout as sleep } from "node:timers/promises";
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Login } from "../agents/sync/laptop/laptop-home.ts";
import { runLaptopRound, type TeamServer } from "../agents/sync/laptop/laptop-round.ts";
import { answerOf } from "../domain/api-answer.ts";
import { asToolyardError } from "../domain/errors.ts";
import type { Settings } from "../domain/settings.ts";
import type { Topic } from "../store/changes.ts";
import { loginApi } from "./backend.ts";
import { needsReload, outcomeText, questionText } from "./laptop-report.ts";
import { note, print } from "./terminal.ts";

const TOPICS: readonly Topic[] = ["servers", "status", "secrets", "sign-ins", "keys", "people", "links", "settings"];
const PAUSE_MS = 500;
const RETRY_MAX_MS = 10_000;
/** Shorter than the time before expiry in which the server renews a token, so the two clocks need not agree. */
const ROUND_EVERY_MS = 20_000;

/**
 * Keeps the files in step until the machine's sign-in ends. It asks nothing, and so approves nothing.
 * Each round starts with a new event stream, so no change is missed and a lost connection needs no detecting.
 */
export async function watchServer(settings: Settings, login: Login, server: TeamServer): Promise<never> {
  let shown = "";
  for (let failures = 0; ; await sleep(Math.min(PAUSE_MS * 2 ** failures, RETRY_MAX_MS))) {
    const stop = new AbortController();
    const timers = [setTimeout(() => stop.abort(), ROUND_EVERY_MS)];
    try {
      const events = await loginApi(login).events.$get({}, { init: { signal: stop.signal } });
      if (!events.ok) await answerOf(Promise.resolve(events));
      const { files, expiresAt } = await runLaptopRound(settings, server, {});
      const standing = JSON.stringify(files.map(({ written, ...rest }) => rest));
      if (standing !== shown || files.some(needsReload)) {
        for (const question of files.flatMap(({ questions }) => questions)) note(questionText(question));
        print(outcomeText(files));
      }
      if (shown === "") print(`Watching ${login.url}. Stop with Ctrl+C.`);
      [shown, failures] = [standing, 0];
      timers.push(
        setTimeout(() => stop.abort(), Math.min(Math.max(expiresAt - Date.now(), PAUSE_MS) / 2, ROUND_EVERY_MS)),
      );
      // However the stream ends, the next round tells whether the server is there.
      await nextChange(events.body).catch(() => {});
    } catch (cause) {
      const error = asToolyardError(cause);
      if (error.code === "unauthenticated") throw error;
      if (failures++ === 0) note(`${error.message.replace(/\.?$/, ".")} Trying again until it answers.`);
      shown = "";
    } finally {
      timers.forEach(clearTimeout);
      stop.abort();
    }
  }
}

async function nextChange(events: Response["body"]): Promise<void> {
  const parsed = events?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of parsed ?? [])
    if ((JSON.parse(data) as Topic[]).some((topic) => TOPICS.includes(topic))) return;
}
