import type { ReactNode } from "react";
import "./trace-view.css";

interface PanelProps {
  title: string;
  /** Beside the title. */
  note?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, note, actions, children }: PanelProps): ReactNode {
  return (
    <section className="card trace-panel" aria-label={title}>
      <header className="row">
        <h2>{title}</h2>
        <span className="grow hint">{note}</span>
        {actions}
      </header>
      {children}
    </section>
  );
}
