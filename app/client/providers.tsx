"use client";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { usePathname } from "next/navigation";
import { type ReactNode, useEffect, useState } from "react";
import { Toasts } from "../components/toast.tsx";
import { Shell } from "../shell/shell.tsx";
import { ChoicesDialog } from "./choices.tsx";
import { NonceContext } from "./nonce.ts";
import { isBarePath } from "./paths.ts";
import { dropRepeatedInput } from "./repeated-input.ts";

export function Providers({ nonce, children }: { nonce: string; children: ReactNode }): ReactNode {
  // The policy in force is that of the document, whatever later requests were given.
  const [documentNonce] = useState(nonce);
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
    <NonceContext value={documentNonce}>
      <QueryClientProvider client={client}>
        <Toasts>{isBarePath(usePathname()) ? children : <Shell>{children}</Shell>}</Toasts>
        <ChoicesDialog />
      </QueryClientProvider>
    </NonceContext>
  );
}
