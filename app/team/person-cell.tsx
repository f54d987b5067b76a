import type { ReactNode } from "react";

export function PersonCell({
  name,
  email,
  children,
}: {
  name: string;
  email: string | null;
  children?: ReactNode;
}): ReactNode {
  return (
    <>
      <div className="row">
        <strong className="truncate">{name}</strong>
        {children}
      </div>
      <div className="hint truncate">{email ?? "No email yet"}</div>
    </>
  );
}
