import type { ReactNode } from "react";
import type { LogLine } from "../../server/upstream/server-log.ts";

const TONES: Record<string, string> = {
  warning: "warning",
  error: "danger",
  critical: "danger",
  alert: "danger",
  emergency: "danger",
};

/** Follows the newest line until it is scrolled back, because its box is laid out from the bottom. */
export function LogView({ lines }: { lines: readonly LogLine[] }): ReactNode {
  return (
    <div className="log-view mono" role="log" aria-label="Log" tabIndex={0}>
      <div>
        {lines.map(({ number, at, level, logger, text }) => (
          <p key={number} data-tone={TONES[level]}>
            <time className="muted" dateTime={at}>
              {new Date(at).toLocaleTimeString("en-GB")}
            </time>
            <span className="muted truncate wide-only">{logger ?? level}</span>
            <span className="prose toned grow">{text}</span>
          </p>
        ))}
      </div>
    </div>
  );
}
