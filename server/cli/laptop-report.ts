import type { FileOutcome, Question } from "../agents/sync/laptop/laptop-sides.ts";
import { variablesOf } from "../agents/sync/laptop/laptop-file.ts";
import { entryProblems } from "../domain/entry-rules.ts";
import { revealInvisible, visibleJson } from "../domain/invisible.ts";
import { maskEntry } from "../domain/secrets.ts";
import { indented } from "./terminal.ts";

const APPROVE = "Run toolyard sync in a terminal, or add --yes.";

/** Pi reads its tokens anew by itself. */
export const needsReload = ({ file, written }: FileOutcome): boolean => written && file.endsWith("mcp.json");

/** The new fields are neither masked nor shortened: a mask could hide a command. */
export function questionText({ file, server, from = server, before, after }: Question): string {
  const variables = variablesOf(after);
  const isReadable = before && Object.keys(entryProblems(before)).length === 0;
  const lines = [
    ...(isReadable ? [`Now: ${visibleJson(maskEntry(before))}`] : []),
    `New: ${visibleJson(after)}`,
    ...(after.command === undefined ? [] : ["Pi will run this program as you, with all of its environment."]),
    ...(variables.length > 0 ? [`Pi will give it these variables: ${variables.join(", ")}`] : []),
  ];
  const change = from !== server ? `is the new name of "${from}"` : before ? "has changed" : "is new";
  return `"${server}" ${change} in ${revealInvisible(file)}\n${indented(lines.join("\n"))}`;
}

export function offerText({ file, server, after }: Question): string {
  const lines = [visibleJson(after), "toolyard stdio would run this program as you, for your other agents."];
  return `"${server}" is already in ${revealInvisible(file)}\n${indented(lines.join("\n"))}`;
}

function fileText({ file, written, inStep, questions, offers = [], problems, notices }: FileOutcome): string {
  const condition = inStep ? (written ? "written" : "in step") : written ? "written in part" : "not in step";
  const held = [
    ...questions.map(({ server }) => `"${server}" is held back until you approve it. ${APPROVE}`),
    ...offers.map(({ server }) => `toolyard stdio does not start "${server}" until you approve it. ${APPROVE}`),
  ];
  const lines = [...problems, ...held, ...notices].map((sentence) => indented(sentence));
  return revealInvisible([`${file}: ${condition}`, ...lines].join("\n"));
}

export function outcomeText(files: FileOutcome[]): string {
  const reload = files.some(needsReload) ? ["If Pi is running, type /reload in it."] : [];
  return [...files.map(fileText), ...reload].join("\n") || "No file is linked.";
}
