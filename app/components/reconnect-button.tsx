import type { ComponentProps, ReactNode } from "react";
import { serverApi } from "../client/api.ts";
import { useAction } from "../client/use-api.ts";
import { Button } from "./button.tsx";
import { toast } from "./toast.tsx";

type ReconnectButtonProps = ComponentProps<typeof Button> & { param: { scope: string; name: string } };

/** It says how that went, because a server that fails again looks just as it did before. */
export function ReconnectButton({ param, ...look }: ReconnectButtonProps): ReactNode {
  const reconnect = useAction(() => serverApi.reconnect.$post({ param }), {
    onDone({ name, state }) {
      if (state === "connected") toast(`${name} is connected.`);
      if (state === "failed") toast(`${name} still fails.`, { tone: "danger" });
    },
  });
  return (
    <Button {...look} pending={reconnect.pending} onClick={() => reconnect.run()}>
      Reconnect
    </Button>
  );
}
