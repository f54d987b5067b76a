import { structuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";

const EDITS_MAX = 2000;
const TONES: Record<string, string> = { "+": "success", "-": "danger" };

function changedLines(before: string, after: string): string[] {
  const whole = (text: string): string => text && `${text.trimEnd()}\n`;
  const patch = structuredPatch("", "", whole(before), whole(after), "", "", { context: 3, maxEditLength: EDITS_MAX });
  // Finding the least change takes quadratic time, so two very different texts are shown whole.
  if (!patch) return [...before.split("\n").map((line) => `-${line}`), ...after.split("\n").map((line) => `+${line}`)];
  return patch.hunks.flatMap(({ lines }, index) => (index === 0 ? lines : [" ⋯", ...lines]));
}

/** The lines that differ between two texts, with a few around them. */
export function Diff({
  before,
  after,
  label = "Changes",
}: {
  before: string;
  after: string;
  label?: string;
}): ReactNode {
  const lines = useMemo(() => changedLines(before, after), [before, after]);
  if (lines.length === 0) return <p className="hint">Nothing visible differs. A masked value may have changed.</p>;
  return (
    <pre className="diff" role="group" aria-label={label} tabIndex={0}>
      {lines.map((line, index) => (
        <span key={index} data-tone={TONES[line.charAt(0)]}>{`${line.charAt(0)} ${line.slice(1)}\n`}</span>
      ))}
    </pre>
  );
}
