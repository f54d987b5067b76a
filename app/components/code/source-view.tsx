import { classHighlighter, highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/javascript";
import { type ReactNode, useEffect, useMemo, useRef } from "react";
import "./code.css";

/** Past this, colours would cost more elements than a page bears. */
const HIGHLIGHT_MAX_CHARS = 60_000;
const scriptParser = parser.configure({ dialect: "ts" });

export interface LineMarks {
  /** The line of the selected call. */
  markedLine?: number;
  failedLine?: number;
}

function highlightedLines(source: string): ReactNode[] {
  if (source.length > HIGHLIGHT_MAX_CHARS) return source.split("\n");
  let line: ReactNode[] = [];
  const lines = [line];
  const addText = (text: string, classes: string): void => {
    line.push(
      classes ? (
        <span key={line.length} className={classes}>
          {text}
        </span>
      ) : (
        text
      ),
    );
  };
  highlightCode(source, scriptParser.parse(source), classHighlighter, addText, () => lines.push((line = [])));
  return lines;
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
  const shownLine = markedLine ?? failedLine;
  useEffect(() => {
    const box = frame.current;
    const line = shownLine === undefined ? undefined : box?.children[shownLine - 1];
    // Only the box scrolls. `scrollIntoView` would move the page away from the list that is being stepped through.
    if (!box || !(line instanceof HTMLElement)) return;
    const top = line.offsetTop - box.scrollTop;
    if (top < 0 || top + line.offsetHeight > box.clientHeight) box.scrollTop = line.offsetTop - box.clientHeight / 3;
  }, [shownLine]);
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
