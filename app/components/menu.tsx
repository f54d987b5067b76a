"use client";
import { Menu as Base } from "@base-ui/react/menu";
import { type ReactNode, useState } from "react";
import { Link } from "./link.tsx";

interface MenuProps {
  label: string;
  /** What the button shows. */
  trigger: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Menu({ label, trigger, className = "button secondary icon-only", children }: MenuProps): ReactNode {
  const [button, setButton] = useState<HTMLElement | null>(null);
  return (
    <Base.Root modal={false}>
      <Base.Trigger ref={setButton} className={className} aria-label={label}>
        {trigger}
      </Base.Trigger>
      {/* Whatever lies outside an open dialog is inert. */}
      <Base.Portal container={button?.closest<HTMLElement>("dialog, main, aside")}>
        <Base.Positioner className="menu-place" positionMethod="fixed" align="start" sideOffset={4}>
          <Base.Popup className="menu">{children}</Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  );
}

export const MenuItem = Base.Item;

export function MenuLink({ href, children }: { href: string; children: ReactNode }): ReactNode {
  return (
    <Base.LinkItem closeOnClick render={<Link href={href} />}>
      {children}
    </Base.LinkItem>
  );
}
