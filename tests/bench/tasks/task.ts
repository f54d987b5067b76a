import type { InventedServer } from "./invented-server.ts";

/** Its source also runs as a script, so it may use nothing from outside its body. */
export type Script = (tools: any) => Promise<unknown>;

export interface Task {
  name: string;
  prompt: string;
  /** Worked out from the servers' data, not through their tools. The answer must hold each. */
  expected: (string | number)[];
  /** Whatever in the answer matches this must be expected, so that naming everything is not right. */
  candidates?: RegExp;
  /** For a task that changes something. */
  isDone?(): boolean;
  /** A second way to the answer, through the tools. */
  solution: Script;
  /** Earlier, different work with the same tools. */
  history: Script[];
}

/** Servers with their tasks. Each call makes a new one, so that no run sees another's changes. */
export type World = () => { servers: InventedServer[]; tasks: Task[] };

export const sourceOf = (script: Script) => `return (${script})(tools)`;

export function isRight({ expected, candidates, isDone }: Task, answer: string) {
  const text = answer.replace(/(?<=\d),(?=\d{3})/g, "");
  const numbers = (text.match(/(?<![\w.-])\d+(\.\d+)?/g) ?? []).map(Number);
  const holds = (value: string | number) =>
    typeof value === "number" ? numbers.includes(value) : text.toLowerCase().includes(value.toLowerCase());
  const named = candidates ? (text.match(candidates) ?? []) : [];
  return expected.every(holds) && named.every((value) => expected.includes(value)) && (isDone?.() ?? true);
}
