import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export const ROUNDS = Number(process.env.ROUNDS ?? 7);
/** Lets the last contender's garbage collection and traces settle. */
const REST_MS = 250;

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timed(work: () => unknown) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function medianTime(times: number, work: (index: number) => unknown) {
  const samples = [];
  for (let index = 0; index < times; index++) samples.push(await timed(() => work(index)));
  return median(samples);
}

/** Takes each contender's figure once a round, in an order that rotates, and gives the medians. */
export async function interleaved<Name extends string>(
  contenders: Record<Name, () => Promise<number>>,
  rounds = ROUNDS,
) {
  const names = Object.keys(contenders) as Name[];
  const samples = names.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const offset of names.keys()) {
      const at = (round + offset) % names.length;
      samples[at].push(await contenders[names[at]]());
      await sleep(REST_MS);
    }
  }
  return Object.fromEntries(names.map((name, at) => [name, median(samples[at])])) as Record<Name, number>;
}

/** A wrong answer must never count as speed. */
export function check(isRight: boolean, got: unknown) {
  if (!isRight) throw new Error(`Wrong answer: ${JSON.stringify(got)?.slice(0, 400)}`);
}

/** Of all the process's threads, without its children. */
export function cpuMs(pid: number) {
  return readdirSync(`/proc/${pid}/task`).reduce(
    (sum, thread) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8")) / 1e6,
    0,
  );
}

export function memoryMb(pid: number) {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1024;
}

const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString("en");

/** Prints a Markdown table, a row at a time. */
export function table(title: string, columns: string[]) {
  const row = (...cells: (string | number)[]) =>
    console.log(`| ${cells.map((cell) => (typeof cell === "number" ? figure(cell) : cell)).join(" | ")} |`);
  console.log(`\n### ${title}\n`);
  row(...columns);
  row(...columns.map(() => "---"));
  return row;
}

export function atLeast(ratio: number, target: number) {
  return [`${figure(ratio)}×`, `${target}×${ratio >= target ? "" : " **missed**"}`];
}

export function atMost(value: number, target: number, unit: string) {
  return `≤ ${target}${unit}${value <= target ? "" : " **missed**"}`;
}
