import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { TokenCounter } from "../../../server/tools/cost/token-counter.ts";

test("gives each of many callers the tokenizer's own counts", async () => {
  const counter = new TokenCounter();
  const lists = [1, 2, 3].map((caller) =>
    Array.from({ length: 400 }, (_, index) => `Año ${caller} 漢字 🙂 words. `.repeat(index % 90)),
  );
  expect(await Promise.all(lists.map((texts) => counter.count(texts)))).toEqual(
    lists.map((texts) => texts.map((text) => countTokens(text))),
  );
});

test("counts a special token's spelling as text", async () => {
  expect((await new TokenCounter().count(["<|endoftext|>"]))[0]).toBeGreaterThan(1);
});

test.each(["a", "A", " ", "\n", "=", "漢", "🙂"])("counts a million of %j in proportion", async (character) => {
  const [tokens] = await new TokenCounter().count([character.repeat(1_000_000)]);
  expect(tokens / (countTokens(character.repeat(10_000)) * 100)).toBeCloseTo(1, 1);
});

test("starts on first use, ends when idle, keeps its counts and starts again", async () => {
  const counter = new TokenCounter(20);
  expect(counter.isRunning).toBe(false);
  const first = counter.count(["hello world"]);
  expect(counter.isRunning).toBe(true);
  expect(await first).toEqual([2]);
  await expect.poll(() => counter.isRunning).toBe(false);
  expect(await counter.count(["hello world"])).toEqual([2]);
  expect(counter.isRunning).toBe(false);
  expect(await counter.count(["hello there world"])).toEqual([3]);
});
