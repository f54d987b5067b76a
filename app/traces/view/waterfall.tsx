import { Ban, CircleAlert, CircleCheck, CircleDashed, LoaderCircle, Unplug } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { isJsonNumber } from "../../../server/domain/json.ts";
import { headOf } from "../../../server/domain/text.ts";
import type { TracedCall } from "../../../server/domain/traces.ts";
import { formatDuration } from "../../client/format.ts";
import { OUTCOME_LOOKS } from "../outcome.tsx";

const ROW_PX = 28;
const ROWS_SHOWN = 10;
const ROWS_SPARE = 10;
const HINT_CHARS = 200;
const ICONS = {
  ok: CircleCheck,
  error: CircleAlert,
  cancelled: Ban,
  interrupted: Unplug,
  empty: CircleDashed,
  running: LoaderCircle,
};

interface WaterfallProps {
  calls: readonly TracedCall[];
  totalMs: number;
  selected: number;
  onSelect(index: number): void;
}

/** Tells calls of one tool apart. Paths and addresses differ at their end, so they lose their start. */
function ArgumentHint({ args }: Pick<TracedCall, "args">): ReactNode {
  const values: unknown[] = typeof args?.value === "object" ? Object.values(args.value ?? {}) : [args?.value];
  const hint = String(values.find((value) => typeof value === "string" || isJsonNumber(value)) ?? "");
  return (
    <span className="waterfall-hint muted truncate" dir={/^\S*\/\S*$/.test(hint.slice(0, HINT_CHARS)) ? "rtl" : "ltr"}>
      <bdi>{headOf(hint, HINT_CHARS)}</bdi>
    </span>
  );
}

/** Only the rows in sight are in the page, so thousands of calls cost no more than ten. */
export function Waterfall({ calls, totalMs, selected, onSelect }: WaterfallProps): ReactNode {
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  useLayoutEffect(() => {
    const list = box.current;
    if (list)
      list.scrollTop = Math.max(
        (selected + 1) * ROW_PX - list.clientHeight,
        Math.min(list.scrollTop, selected * ROW_PX),
      );
  }, [selected]);

  function move(event: KeyboardEvent): void {
    const step = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: ROWS_SHOWN,
      PageUp: -ROWS_SHOWN,
      End: Infinity,
      Home: -Infinity,
    }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    onSelect(Math.max(0, Math.min(calls.length - 1, selected + step)));
  }

  const isTimed = calls.some(({ startMs }) => startMs !== undefined);
  const share = (ms: number): string => `${Math.min(100, (ms / (totalMs || 1)) * 100)}%`;
  const isDrawn = (index: number): boolean =>
    index === selected || (index >= topRow - ROWS_SPARE && index < topRow + ROWS_SHOWN + ROWS_SPARE);

  function row(call: TracedCall, index: number): ReactNode {
    const { outcome, startMs, durationMs, kind } = call;
    const Icon = ICONS[outcome];
    const { label, tone } = OUTCOME_LOOKS[outcome];
    return (
      <div
        key={index}
        id={`${id}-${index}`}
        role="option"
        aria-selected={index === selected}
        aria-posinset={index + 1}
        aria-setsize={calls.length}
        className="waterfall-row"
        data-tone={tone}
        style={{ top: index * ROW_PX, height: ROW_PX }}
        onClick={() => onSelect(index)}
      >
        <span className="waterfall-name">
          <Icon
            className={outcome === "running" ? "toned spin" : "toned"}
            role="img"
            aria-hidden={false}
            aria-label={label}
          />
          <span className="truncate">{kind === "tool" ? (call.tool ?? call.name) : `${call.name}()`}</span>
          <ArgumentHint args={call.args} />
        </span>
        <span className="waterfall-track">
          {startMs !== undefined && (
            <span
              data-outcome={outcome}
              data-kind={kind}
              style={{ left: share(startMs), width: share(durationMs ?? totalMs - startMs) }}
            />
          )}
        </span>
        <span className="hint number">{durationMs === undefined ? "–" : formatDuration(durationMs)}</span>
      </div>
    );
  }

  return (
    <div className="waterfall" data-timed={isTimed}>
      {isTimed && (
        <div className="waterfall-row waterfall-scale hint" aria-hidden>
          <span />
          <span>
            <span>0</span>
            <span>{formatDuration(totalMs)}</span>
          </span>
        </div>
      )}
      <div
        ref={box}
        role="listbox"
        aria-label="Calls"
        aria-activedescendant={`${id}-${selected}`}
        tabIndex={0}
        style={{ maxHeight: (ROWS_SHOWN + 0.5) * ROW_PX }}
        onKeyDown={move}
        onScroll={({ currentTarget }) => setTopRow(Math.floor(currentTarget.scrollTop / ROW_PX))}
      >
        <div style={{ height: calls.length * ROW_PX }}>
          {calls.flatMap((call, index) => (isDrawn(index) ? [row(call, index)] : []))}
        </div>
      </div>
    </div>
  );
}
