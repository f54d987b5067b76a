import type { ServerConfig } from "../../server/domain/server-entry.ts";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function formatNumber(value: number): string {
  return whole.format(value);
}

/** 12,300 as 12.3K. */
export function formatCompact(value: number): string {
  return compact.format(value);
}

export function formatDuration(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
}

export function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

/** The entry as a file would hold it, then Toolyard's own options. */
export function formatServer({ entry, options }: ServerConfig): string {
  return formatJson({ ...entry, ...(Object.keys(options).length > 0 && { "(Toolyard)": options }) });
}

/** Text that is no number is sent as it is, so that the API refuses it beside its field. NaN would be sent as null. */
export function typedNumber(text: string): number {
  return text.trim() !== "" && Number.isFinite(Number(text)) ? Number(text) : (text as unknown as number);
}

export function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}

/** A key that was given no label has the label "key". */
export function formatKey(label: string): string {
  return label === "key" ? "a key without a label" : `key ${label}`;
}
