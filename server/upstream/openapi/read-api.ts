import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { messageOf, systemCode, ToolyardError } from "../../domain/errors.ts";
import type { Api } from "./api.ts";
import type { LoadPart } from "./parse-document.ts";

const ENTRY = new URL(`./openapi-worker${extname(import.meta.url)}`, import.meta.url);
const READ_MAX_SECONDS = 30;
const HEAP_MAX_MB = 512;

/** A document as people have it, or as it is kept: whole, as compressed JSON. */
export type Source = { bytes: Uint8Array; origin?: string; earlierNames?: Api["toolNames"] } | { packed: string };

export interface ReadApi {
  api: Api;
  packed: string;
  digest: string;
}

export type FromWorker = { wants: string } | { read: ReadApi } | { failure: Pick<ToolyardError, "code" | "message"> };

export interface PartAnswer {
  address: string;
  text?: string;
  problem?: string;
}

const inTurn = pLimit(2);

/** Reads a document in a worker of its own, whose memory is given back at the end. It takes the bytes away. */
export function readApi(source: Source, loadPart?: LoadPart): Promise<ReadApi> {
  return inTurn(async () => {
    const { promise, resolve, reject } = Promise.withResolvers<ReadApi>();
    const tooMuch = (limit: string): void =>
      reject(new ToolyardError("limit_exceeded", `Reading the document took over ${limit}. Split it.`));
    const timer = setTimeout(tooMuch, READ_MAX_SECONDS * 1000, `${READ_MAX_SECONDS} seconds`);
    const worker = new Worker(ENTRY, {
      workerData: source,
      // A short buffer is a part of Node's pool, which cannot be given away.
      transferList:
        "bytes" in source && source.bytes.length > Buffer.poolSize ? [source.bytes.buffer as ArrayBuffer] : [],
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MAX_MB, maxYoungGenerationSizeMb: 8 },
    });
    async function answer(address: string): Promise<PartAnswer> {
      const problem = "Put the whole document in one file.";
      const loaded = loadPart?.(address).then((text) => ({ address, text }));
      return loaded?.catch((error: unknown) => ({ address, problem: messageOf(error) })) ?? { address, problem };
    }
    worker.on("error", (error) =>
      systemCode(error) === "ERR_WORKER_OUT_OF_MEMORY" ? tooMuch(`${HEAP_MAX_MB} MB of memory`) : reject(error),
    );
    worker.on("message", (message: FromWorker) => {
      if ("wants" in message) void answer(message.wants).then((part) => worker.postMessage(part));
      else if ("read" in message) resolve(message.read);
      else reject(new ToolyardError(message.failure.code, message.failure.message));
    });
    return promise.finally(() => (clearTimeout(timer), worker.terminate()));
  });
}
