import { globSync, mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { readJson } from "../../support/scratch.ts";
import { heldOut } from "./held-out.ts";
import { tuning } from "./tuning.ts";

export const WORLDS = { tuning, "held-out": heldOut };
export const SIDES = {
  native: "Pi alone",
  new: "Toolyard, servers never called",
  seen: "Toolyard, tools seen in use",
};
export type Side = keyof typeof SIDES;

export interface Outcome {
  task: string;
  set: string;
  side: Side;
  answer: string;
  right: boolean;
  /** The model's turns that called tools. */
  turns: number;
  /** What MCP added to the input of all requests. */
  tokens: number;
  perRequest: number[];
  /** The last request. */
  transcript: any;
}

export function allTasks() {
  return Object.entries(WORLDS).flatMap(([set, world]) => {
    const { servers, tasks } = world();
    return tasks.map((task) => ({ set, servers, task }));
  });
}

export function findTask(name: string) {
  const all = allTasks();
  const match = all.find(({ task }) => task.name === name);
  if (!match)
    throw new Error(`There is no task called ${name}. Choose from: ${all.map(({ task }) => task.name).join(", ")}`);
  return match;
}

export function newRunFolder(runs: string) {
  mkdirSync(runs, { recursive: true, mode: 0o700 });
  return mkdtempSync(join(runs, "run-"));
}

export const outcomeFile = (folder: string) => join(folder, "outcome.json");

/** Means over the finished runs. A share of Pi's tokens compares only the tasks that ran on both sides. */
export function tableOf(runs: string) {
  const outcomes: Outcome[] = globSync("*/outcome.json", { cwd: runs }).map((file) => readJson(join(runs, file)));
  const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const tokensOn = (side: string, task: string) =>
    mean(outcomes.filter((each) => each.side === side && each.task === task).map(({ tokens }) => tokens));
  const row = (label: string, chosen: Outcome[]) =>
    Object.entries(SIDES).flatMap(([side, title]) => {
      const some = chosen.filter((each) => each.side === side);
      if (some.length === 0) return [];
      const paired = [...new Set(some.map(({ task }) => task))].filter((task) => tokensOn("native", task) > 0);
      const share =
        mean(paired.map((task) => tokensOn(side, task))) / mean(paired.map((task) => tokensOn("native", task)));
      const cells = [
        mean(some.map(({ turns }) => turns)).toFixed(2),
        Math.round(mean(some.map(({ tokens }) => tokens))),
        share ? `${Math.round(share * 100)}%` : "–",
        `${some.filter(({ right }) => right).length} of ${some.length}`,
      ];
      return `| ${[label, title, ...cells].join(" | ")} |`;
    });
  const head = ["| Tasks | Side | Turns | Tokens | Of Pi's | Right |", "| --- | --- | --- | --- | --- | --- |"];
  return [
    ...head,
    ...Object.keys(WORLDS).flatMap((set) =>
      row(
        set,
        outcomes.filter((each) => each.set === set),
      ),
    ),
    ...row("all", outcomes),
    "",
    ...head,
    ...allTasks().flatMap(({ task }) =>
      row(
        task.name,
        outcomes.filter((each) => each.task === task.name),
      ),
    ),
  ].join("\n");
}
