import { structuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";
import type { DiffLine } from "../../server/files/masked-diff.ts";

const EDITS_MAX = 2000;
const MARKS = { added: "+", removed: "-", same: " ", gap: " " };
const TONES = { added: "success", removed: "danger", same: undefined, gap: undefined };
const KINDS: Record<string, DiffLine["kind"]> = { "+": "added", "-": "removed" };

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
    <DiffLines label={label} lines={lines.map((it) => ({ kind: KINDS[it.charAt(0)] ?? "same", text: it.slice(1) }))} />
  );
}

/** Also for a diff that the backend has made, since the page may not see a file's secrets. */
export function DiffLines({ lines, label }: { lines: DiffLine[]; label: string }): ReactNode {
  return (
    <pre className="diff" role="group" aria-label={label} tabIndex={0}>
      {lines.map(({ kind, text }, index) => (
        <span key={index} data-tone={TONES[kind]}>{`${MARKS[kind]} ${text}\n`}</span>
      ))}
    </pre>
  );
}
