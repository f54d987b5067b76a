import type { ReactNode } from "react";

/** Adds nothing. It is for a `layout.tsx` that is only there to name its folder's parameter. */
export default function PlainLayout({ children }: { children: ReactNode }): ReactNode {
  return children;
}
