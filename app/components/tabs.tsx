"use client";
import { type KeyboardEvent, type ReactNode, useId } from "react";
import type { Option } from "./field.tsx";

interface TabsProps {
  label: string;
  tabs: readonly Option<string>[];
  value: string;
  onChange(value: string): void;
  /** The chosen tab's content. */
  children: ReactNode;
}

export function Tabs({ label, tabs, value, onChange, children }: TabsProps): ReactNode {
  const id = useId();
  const chosen = Math.max(
    0,
    tabs.findIndex((tab) => tab.value === value),
  );
  function move(event: KeyboardEvent, from: number): void {
    const to = { ArrowLeft: from - 1, ArrowRight: (from + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    const tab = to === undefined ? undefined : tabs.at(to);
    if (!tab) return;
    event.preventDefault();
    document.getElementById(`${id}-${tabs.indexOf(tab)}`)?.focus();
    onChange(tab.value);
  }
  return (
    <div className="stack">
      <div role="tablist" aria-label={label} className="tabs">
        {tabs.map((tab, index) => (
          <button
            key={tab.value}
            id={`${id}-${index}`}
            type="button"
            role="tab"
            aria-selected={index === chosen}
            aria-controls={id}
            tabIndex={index === chosen ? 0 : -1}
            onClick={() => onChange(tab.value)}
            onKeyDown={(event) => move(event, index)}
          >
            {tab.label}
          </button>
        ))}
      </div>
      <div id={id} role="tabpanel" aria-labelledby={`${id}-${chosen}`} className="stack">
        {children}
      </div>
    </div>
  );
}
