import type { ReactNode } from "react";
import type { Exposure } from "../../server/domain/exposure.ts";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

export function Badge({
  tone = "neutral",
  title,
  children,
}: {
  tone?: Tone | Exposure;
  title?: string;
  children: ReactNode;
}): ReactNode {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

/** A coloured dot, always with words: colour alone tells some people nothing. */
export function StatusDot({ tone, pulse, children }: { tone: Tone; pulse?: boolean; children: ReactNode }): ReactNode {
  return (
    <span className="status" data-tone={tone} data-pulse={pulse}>
      {children}
    </span>
  );
}
