import type { ReactNode } from "react";
import { Logo } from "../shell/logo.tsx";

/** The frame of a page that stands alone: signing in, joining, or letting something else in. */
export function Gate({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="centered">
      <title>{`${title} · Toolyard`}</title>
      <div className="card padded stack">
        <Logo size={32} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
