import { type ReactNode, useEffect, useMemo, useRef } from "react";
import "./code.css";
import { highlightLines } from "./highlight.ts";

export interface LineMarks {
  /** The line of the selected call. */
  markedLine?: number;
  failedLine?: number;
}

function highlightedLines(source: string): ReactNode[] {
  return highlightLines(source).map((tokens) =>
    tokens.map(({ text, className }, index) =>
      className ? (
        <span key={index} className={className}>
          {text}
        </span>
      ) : (
        text
      ),
    ),
  );
}

/** Only the box scrolls. `scrollIntoView` would move the page away from the list that is being stepped through. */
function reveal(box: HTMLElement | null, lineNumber: number | undefined): void {
  const line = lineNumber === undefined ? undefined : box?.children[lineNumber - 1];
  if (!box || !(line instanceof HTMLElement)) return;
  const top = line.offsetTop - box.scrollTop;
  if (top < 0 || top + line.offsetHeight > box.clientHeight) box.scrollTop = line.offsetTop - box.clientHeight / 3;
}

/** A script to read, highlighted and numbered. */
export function SourceView({
  source,
  label,
  markedLine,
  failedLine,
}: LineMarks & { source: string; label: string }): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const lines = useMemo(() => highlightedLines(source.trimEnd()), [source]);
  useEffect(() => reveal(frame.current, markedLine), [markedLine]);
  useEffect(() => reveal(frame.current, failedLine), [failedLine]);
  return (
    <div ref={frame} className="source-view script-colours mono" role="group" aria-label={label} tabIndex={0}>
      {lines.map((content, index) => (
        <div
          key={index}
          data-line={index + 1}
          aria-current={index + 1 === markedLine || undefined}
          data-failed={index + 1 === failedLine || undefined}
        >
          <span>{content}</span>
        </div>
      ))}
    </div>
  );
}
