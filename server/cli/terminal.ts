import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { InvalidArgumentError } from "commander";
import { messageOf, systemCode, ToolyardError } from "../domain/errors.ts";
import { OWN_SCOPE } from "../domain/scope.ts";

/** Text from servers and scripts must not steer the terminal. */
function asText(line: string): string {
  return line.replace(/(?![\n\t])\p{Cc}/gu, (control) => (control === "\r" ? "" : "\uFFFD"));
}

export function print(line: string): void {
  process.stdout.write(`${process.stdout.isTTY ? asText(line) : line}\n`);
}

/** For everything that is not the command's result. */
export function note(line: string): void {
  process.stderr.write(`${asText(line)}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

export function printTable(rows: readonly (readonly string[])[]): void {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  for (const row of rows)
    print(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}

export function indented(lines: string, spaces = 2): string {
  return lines.replace(/^/gm, " ".repeat(spaces));
}

/** `-` is standard input. */
export async function readInput(file: string): Promise<string> {
  if (file === "-") return text(process.stdin);
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new ToolyardError(
      "invalid_input",
      systemCode(error) === "ENOENT"
        ? `There is no file "${file}". Give a file's path, or - to read standard input.`
        : `${file} cannot be read: ${messageOf(error)}`,
    );
  });
  return new TextDecoder().decode(bytes);
}

export async function confirms(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline/promises");
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  lines.on("SIGINT", () => process.exit(130));
  // Ctrl+D rejects, and is a no.
  const answer = await lines.question(`${question} [y/N] `).catch(() => "");
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}

export function wholeNumber(value: string): number {
  if (!/^\d{1,16}$/.test(value)) throw new InvalidArgumentError("Give a whole number.");
  return Number(value);
}

export function portNumber(value: string): number {
  if (wholeNumber(value) > 65535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(value);
}

/** As text, for a query string. */
function count(value: string): string {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return value;
}

export const LIMIT_FLAG = ["--limit <count>", "how many", count] as const;
export const PROJECT_FLAG = ["--project <slug>", "a project, in place of your own servers"] as const;
export const JSON_FLAG = ["--json", "print JSON"] as const;

export function scopeParam({ project }: { project?: string }): { scope: string } {
  return { scope: encodeURIComponent(project ?? OWN_SCOPE) };
}
