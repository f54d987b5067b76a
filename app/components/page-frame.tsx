import type { ReactNode } from "react";

interface PageProps {
  title: string;
  description?: ReactNode;
  /** Beside the title, such as a status. */
  badges?: ReactNode;
  actions?: ReactNode;
  /** `narrow` suits forms, and `wide` tables and editors. */
  width?: "narrow" | "normal" | "wide";
  children?: ReactNode;
}

export function Page({ title, description, badges, actions, width = "normal", children }: PageProps): ReactNode {
  return (
    <div className="page" data-width={width}>
      <title>{`${title} · Toolyard`}</title>
      <header className="heading">
        <div className="grow">
          <div className="row">
            <h1>{title}</h1>
            {badges}
          </div>
          {description && <div className="muted">{description}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Section({ title, description, actions, children }: Omit<PageProps, "width" | "badges">): ReactNode {
  return (
    <section className="stack" aria-label={title}>
      <div className="heading">
        <div className="grow">
          <h2>{title}</h2>
          {description && <div className="muted">{description}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}
