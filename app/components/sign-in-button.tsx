"use client";
import { type ComponentProps, type ReactNode, useRef } from "react";
import { serverApi } from "../client/api.ts";
import { useAction } from "../client/use-api.ts";
import { Button } from "./button.tsx";

type ConnectButtonProps = ComponentProps<typeof Button> & { param: { scope: string; name: string } };

/** Begins a sign-in to a remote server, and opens the page to approve it on in a new tab. */
export function ConnectButton({ param, children = "Connect", ...look }: ConnectButtonProps): ReactNode {
  const tab = useRef<Window | null>(null);
  const start = useAction(
    async () => {
      let isStarted = false;
      try {
        const response = await serverApi["sign-in"].$post({ param, query: {} });
        isStarted = response.ok;
        return response;
      } finally {
        if (!isStarted) tab.current?.close();
      }
    },
    {
      refresh: false,
      onDone({ authorizationUrl }) {
        if (!tab.current) return location.assign(authorizationUrl);
        if (tab.current.closed) return;
        // Otherwise the sign-in page could steer this one.
        tab.current.opener = null;
        tab.current.location.replace(authorizationUrl);
      },
    },
  );
  const connect = (): void => {
    // A browser allows a new tab only during the click, before its address is known.
    tab.current = window.open();
    if (tab.current) {
      const { document } = tab.current;
      document.title = `Signing in to ${param.name}`;
      document.documentElement.style.cssText = "color-scheme: light dark; font: 16px system-ui; padding: 15vh 15vw";
      document.body.textContent = `Waiting for the sign-in page of ${param.name}. If it does not come, this tab closes and Toolyard says why.`;
    }
    start.run();
  };
  return (
    <Button {...look} pending={start.pending} onClick={connect}>
      {start.pending ? "Waiting for the provider…" : children}
    </Button>
  );
}
