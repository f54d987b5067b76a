import type { UseQueryResult } from "@tanstack/react-query";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { ErrorNotice } from "./notice.tsx";

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  action?: ReactNode;
  /** What to do next. */
  children?: ReactNode;
}

export function Empty({ title, icon: Icon, action, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      {Icon && <Icon />}
      <strong>{title}</strong>
      {children && <p className="muted">{children}</p>}
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export function Loading({ label = "Loading" }: { label?: string }): ReactNode {
  return (
    <div className="loading" role="status">
      <LoaderCircle className="spin" />
      {label}…
    </div>
  );
}

export function ErrorState({ error, retry }: { error: Error; retry(): void }): ReactNode {
  return <ErrorNotice error={error} action={<Button onClick={retry}>Try again</Button>} />;
}

/** Shows a query's data, or that it is loading, or why it failed. Data stays while a later read fails. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children(data: Data): ReactNode;
}): ReactNode {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <ErrorState error={query.error} retry={() => void query.refetch()} /> : <Loading />;
}
