"use client";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { usePathname } from "next/navigation";
import { type ReactNode, Suspense, useEffect, useState } from "react";
import { Toasts } from "../components/toast.tsx";
import { Shell } from "../shell/shell.tsx";
import { ChoicesDialog } from "./choices.tsx";
import { isBarePath } from "./paths.ts";
import { dropRepeatedInput } from "./repeated-input.ts";

export function Providers({ children }: { children: ReactNode }): ReactNode {
  const [client] = useState(
    () =>
      new QueryClient({
        // The backend is often on this machine, so it is there when the browser says "offline".
        defaultOptions: {
          queries: { networkMode: "always", retry: false, refetchOnWindowFocus: false },
          mutations: { networkMode: "always" },
        },
      }),
  );
  useEffect(() => dropRepeatedInput(), []);
  return (
    <QueryClientProvider client={client}>
      {isBarePath(usePathname()) ? <Suspense>{children}</Suspense> : <Shell>{children}</Shell>}
      <Toasts />
      <ChoicesDialog />
    </QueryClientProvider>
  );
}
