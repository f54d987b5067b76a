"use client";
import { type KeyboardEvent, type ReactNode, useId, useRef } from "react";

interface MenuProps {
  label: string;
  /** What the button shows. */
  trigger: ReactNode;
  className?: string;
  /** Links and buttons. Using one closes the menu. */
  children: ReactNode;
}

const GAP_PX = 4;
const WIDTH_PX = 232;

export function Menu({ label, trigger, className = "button secondary icon-only", children }: MenuProps): ReactNode {
  const id = useId();
  const menu = useRef<HTMLDivElement>(null);
  function place(button: HTMLElement): void {
    const { left, right, bottom } = button.getBoundingClientRect();
    const start = left + WIDTH_PX < innerWidth ? left : right - WIDTH_PX;
    Object.assign(menu.current?.style ?? {}, {
      top: `${bottom + GAP_PX}px`,
      left: `${start}px`,
      width: `${WIDTH_PX}px`,
    });
  }
  function move(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !menu.current?.matches(":popover-open")) return;
    event.preventDefault();
    const items = [...menu.current.querySelectorAll<HTMLElement>("a, button")];
    items.at((items.findIndex((item) => item === document.activeElement) + step) % items.length)?.focus();
  }
  return (
    <>
      <button
        type="button"
        className={className}
        aria-label={label}
        popoverTarget={id}
        onClick={(event) => place(event.currentTarget)}
        onKeyDown={move}
      >
        {trigger}
      </button>
      <div
        ref={menu}
        id={id}
        popover="auto"
        className="menu"
        onClick={() => menu.current?.hidePopover()}
        onKeyDown={move}
      >
        {children}
      </div>
    </>
  );
}
