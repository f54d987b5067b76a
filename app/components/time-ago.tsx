"use client";
import { type ReactNode, useEffect, useState } from "react";

const TICK_MS = 30_000;
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

/** "5 min. ago", with the exact time on hover. */
export function TimeAgo({ at }: { at: string | number }): ReactNode {
  const date = new Date(at);
  const aheadMs = date.getTime() - useNow(TICK_MS);
  const unit = UNITS.find(([, ms]) => Math.abs(aheadMs) >= ms);
  return (
    <time className="nowrap" dateTime={date.toISOString()} title={date.toLocaleString()}>
      {unit ? relative.format(Math.trunc(aheadMs / unit[1]), unit[0]) : "just now"}
    </time>
  );
}
