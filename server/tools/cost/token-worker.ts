import { parentPort } from "node:worker_threads";
import { countTokens, setMergeCacheSize } from "gpt-tokenizer/encoding/o200k_base";
import { headOf } from "../../domain/text.ts";

/** An unbroken run of one kind of character is merged as a whole, in more than linear time. A cut costs about a token. */
const SLICE_CHARS = 16_384;
const MERGES_CACHED_MAX = 5_000;
/** In a tool's text, `<|endoftext|>` is only text. The default is to throw. */
const AS_TEXT = { disallowedSpecial: new Set<string>() };

function count(text: string): number {
  let tokens = 0;
  for (let rest = text; rest !== "";) {
    const slice = headOf(rest, SLICE_CHARS);
    tokens += countTokens(slice, AS_TEXT);
    rest = rest.slice(slice.length);
  }
  return tokens;
}

setMergeCacheSize(MERGES_CACHED_MAX);
parentPort?.on("message", (texts: string[]) => parentPort?.postMessage(texts.map(count)));
