import type { ReactNode } from "react";
import type { DiffLine } from "../../server/files/masked-diff.ts";

const MARKS = { added: "+", removed: "-", same: " ", gap: " " };
const TONES = { added: "success", removed: "danger", same: undefined, gap: undefined };

/** A diff that the backend has made, since the page may not see the file's secrets. */
export function MaskedDiff({ lines, label }: { lines: DiffLine[]; label: string }): ReactNode {
  return (
    <pre className="diff" role="group" aria-label={label} tabIndex={0}>
      {lines.map(({ kind, text }, index) => (
        <span key={index} data-tone={TONES[kind]}>{`${MARKS[kind]} ${text}\n`}</span>
      ))}
    </pre>
  );
}
