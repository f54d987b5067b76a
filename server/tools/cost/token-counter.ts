import { hash } from "node:crypto";
import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import { LRUCache } from "lru-cache";
import { messageOf, ToolyardError } from "../../domain/errors.ts";

export const TOKENIZER = "o200k_base";

const ENTRY = new URL(`./token-worker${extname(import.meta.url)}`, import.meta.url);
const IDLE_MS = 60_000;
const COUNTS_CACHED_MAX = 20_000;
/** Callers take turns in batches of about this size, so a long trace does not hold up someone who is typing. */
const BATCH_CHARS = 128 * 1024;

interface Thread {
  worker: Worker;
  /** The worker answers in order. */
  waiting: PromiseWithResolvers<number[]>[];
}

/** Counts tokens in a worker that lives only while it is used: the vocabulary is slow to load and large. */
export class TokenCounter {
  readonly #counts = new LRUCache<string, number>({ max: COUNTS_CACHED_MAX });
  readonly #idleMs: number;
  #thread: Thread | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(idleMs = IDLE_MS) {
    this.#idleMs = idleMs;
  }

  get isRunning(): boolean {
    return this.#thread !== undefined;
  }

  /** One count for each text. */
  async count(texts: readonly string[]): Promise<number[]> {
    const counts = texts.map(() => 0);
    let batch: { index: number; key: string; text: string }[] = [];
    let chars = 0;
    const send = async (): Promise<void> => {
      const answers = await this.#ask(batch.map(({ text }) => text));
      batch.forEach(({ index, key }, at) => this.#counts.set(key, (counts[index] = answers[at] ?? 0)));
      [batch, chars] = [[], 0];
    };
    for (const [index, text] of texts.entries()) {
      if (text === "") continue;
      const key = hash("sha256", text, "base64");
      const known = this.#counts.get(key);
      if (known !== undefined) {
        counts[index] = known;
        continue;
      }
      batch.push({ index, key, text });
      if ((chars += text.length) >= BATCH_CHARS) await send();
    }
    if (batch.length > 0) await send();
    return counts;
  }

  #ask(texts: string[]): Promise<number[]> {
    clearTimeout(this.#idle);
    const { worker, waiting } = (this.#thread ??= this.#start());
    const answer = Promise.withResolvers<number[]>();
    waiting.push(answer);
    // A command that runs without a server has nothing else to keep it alive until the answer.
    worker.ref();
    worker.postMessage(texts);
    return answer.promise;
  }

  #start(): Thread {
    const thread: Thread = { worker: new Worker(ENTRY, { env: {}, execArgv: [] }), waiting: [] };
    const { worker, waiting } = thread;
    const end = (cause: unknown): void => {
      if (this.#thread === thread) this.#thread = undefined;
      for (const { reject } of waiting.splice(0))
        reject(new ToolyardError("internal", `Tokens could not be counted: ${messageOf(cause)}`));
      void worker.terminate();
    };
    worker.on("error", end).on("exit", () => end("its worker exited."));
    worker.on("message", (counts: number[]) => {
      waiting.shift()?.resolve(counts);
      if (waiting.length > 0) return;
      worker.unref();
      this.#idle = setTimeout(end, this.#idleMs).unref();
    });
    return thread;
  }
}
