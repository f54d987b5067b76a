"use client";
import { type ComponentProps, type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "./button.tsx";

/** Longer than it takes to notice a change and hold back a click. */
const STEADY_MS = 700;
const LOOK_EVERY_MS = 100;

/** Returns a function that says how long the element has stood still. The person's own scrolling is no movement. */
function watchPlace(element: Element): () => number {
  const measure = (): { onScreen: number; onPage: number; pageHeight: number } => {
    const { top } = element.getBoundingClientRect();
    const pageHeight = document.documentElement.scrollHeight;
    return { onScreen: Math.round(top), onPage: Math.round(top + scrollY), pageHeight };
  };
  let [last, movedAt] = [measure(), performance.now()];
  return () => {
    const now = measure();
    // A page that gets shorter can scroll by itself.
    const isShifted = now.onPage !== last.onPage || now.pageHeight < last.pageHeight;
    if (isShifted && now.onScreen !== last.onScreen) movedAt = performance.now();
    last = now;
    return performance.now() - movedAt;
  };
}

/**
 * For an answer that cannot be taken back, in a list that changes by itself. Just after it has appeared or moved, it
 * takes no click, since that was aimed at what was there before. The focus moves with it, so keys work at once.
 */
export function SteadyButton(props: ComponentProps<typeof Button>): ReactNode {
  const button = useRef<HTMLButtonElement>(null);
  const stillFor = useRef<() => number>(() => 0);
  const [isSteady, setSteady] = useState(false);
  useEffect(() => {
    if (button.current) stillFor.current = watchPlace(button.current);
    const timer = setInterval(() => setSteady(stillFor.current() >= STEADY_MS), LOOK_EVERY_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <Button
      {...props}
      ref={button}
      aria-disabled={!isSteady || undefined}
      onClickCapture={(event) => {
        if (event.detail === 0 || stillFor.current() >= STEADY_MS) return;
        event.preventDefault();
        event.stopPropagation();
      }}
    />
  );
}
