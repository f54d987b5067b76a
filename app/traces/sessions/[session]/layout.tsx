import type { ReactNode } from "react";
import { builtOnce } from "../../../../server/domain/page-parameters.ts";

export const generateStaticParams = builtOnce("session");

export default function Layout({ children }: { children: ReactNode }): ReactNode {
  return children;
}
