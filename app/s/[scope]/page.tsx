import type { ReactNode } from "react";
import { Page } from "../../components/page-frame.tsx";

export default function HomePage(): ReactNode {
  return <Page title="Home" />;
}
