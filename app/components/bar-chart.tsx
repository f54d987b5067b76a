import type { ReactNode } from "react";
import type { Tone } from "./badge.tsx";

export interface Bar {
  /** Where on the axis, such as a time. */
  label: string;
  value: number;
}

/** A small chart of values in order. Each bar tells its value on hover. */
export function BarChart({
  label,
  bars,
  format,
  tone = "accent",
}: {
  label: string;
  bars: Bar[];
  format(value: number): string;
  tone?: Tone;
}): ReactNode {
  const peak = bars.reduce((most, bar) => (bar.value > most.value ? bar : most), { label: "", value: 0 });
  const summary = peak.value > 0 ? `highest ${format(peak.value)}, at ${peak.label}` : "none";
  return (
    <div className="bar-chart" data-tone={tone} role="img" aria-label={`${label}: ${summary}`}>
      {bars.map((bar, index) => (
        <div key={index} title={`${bar.label}: ${format(bar.value)}`}>
          {bar.value > 0 && <div style={{ height: `${(100 * bar.value) / peak.value}%` }} />}
        </div>
      ))}
    </div>
  );
}
