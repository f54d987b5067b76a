import { ToolyardError } from "../../domain/errors.ts";

export interface Edit {
  oldText: string;
  newText: string;
}

/** Every `oldText` is looked for in the original, and must be there once. It makes all of the edits, or throws. */
export function applyEdits(original: string, edits: readonly Edit[], path: string): string {
  const refuse = (problem: string): ToolyardError =>
    new ToolyardError("invalid_arguments", `${path} was not changed: ${problem}`);
  if (edits.length === 0) throw refuse("give edits: [{ oldText, newText }].");
  // Models write \n whatever the file has.
  const usesCrlf = original.includes("\r\n") && !/(?<!\r)\n/.test(original);
  const asInFile = (text: string): string => (usesCrlf ? text.replace(/\r?\n/g, "\r\n") : text);

  const places = edits.map(({ oldText, newText }, index) => {
    const [name, wanted] = [`edits[${index}].oldText`, asInFile(oldText)];
    if (wanted === "") throw refuse(`${name} is empty.`);
    const start = original.indexOf(wanted);
    if (start === -1) throw refuse(`${name} is not in it. It must match exactly, spaces and line ends included.`);
    if (original.includes(wanted, start + 1)) throw refuse(`${name} is in it more than once. Add the text around it.`);
    return { name, start, end: start + wanted.length, text: asInFile(newText) };
  });

  let [edited, done] = ["", 0];
  for (const { name, start, end, text } of places.sort((a, b) => a.start - b.start)) {
    if (start < done) throw refuse(`${name} overlaps another edit. Make the two one.`);
    edited += original.slice(done, start) + text;
    done = end;
  }
  edited += original.slice(done);
  if (edited === original) throw refuse("the new text is the same as the old.");
  return edited;
}
