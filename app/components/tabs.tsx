"use client";
import { Tabs as Base } from "@base-ui/react/tabs";
import type { ReactNode } from "react";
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
  const chosen = tabs.some((tab) => tab.value === value) ? value : tabs[0]?.value;
  return (
    <Base.Root className="stack" value={chosen} onValueChange={(next: string) => onChange(next)}>
      <Base.List className="tabs" aria-label={label} activateOnFocus>
        {tabs.map((tab) => (
          <Base.Tab key={tab.value} value={tab.value}>
            {tab.label}
          </Base.Tab>
        ))}
      </Base.List>
      <Base.Panel className="stack" value={chosen} tabIndex={undefined} keepMounted>
        {children}
      </Base.Panel>
    </Base.Root>
  );
}
