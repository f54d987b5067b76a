"use client";
import type { ReactNode } from "react";
import { Page } from "./components/page-frame.tsx";
import { ErrorState } from "./components/states.tsx";

export default function ErrorPage({ error, reset }: { error: Error; reset(): void }): ReactNode {
  return (
    <Page title="This page failed">
      <ErrorState error={error} retry={reset} />
    </Page>
  );
}
