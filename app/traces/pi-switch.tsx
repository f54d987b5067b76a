import type { ReactNode } from "react";
import { api } from "../client/api.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Button } from "../components/button.tsx";
import { FieldError, Switch } from "../components/field.tsx";
import { useToast } from "../components/toast.tsx";

const EXTENSION_ACTIONS = {
  absent: "Install the Pi extension",
  different: "Update the Pi extension",
  installed: "Remove the Pi extension",
};

/** For the owner, whose Pi runs on this machine. */
export function PiSwitch(): ReactNode {
  const toast = useToast();
  const status = useApi(["pi-traces"], ["traces"], () => api["pi-traces"].$get()).data;
  const turn = useAction((enabled: boolean) => api["pi-traces"].$patch({ json: { enabled } }));
  const install = useAction((extension: boolean) => api["pi-traces"].$patch({ json: { extension } }), {
    onDone: ({ extensionPath }, added) =>
      toast(`${added ? "Installed" : "Removed"} ${extensionPath}. A running Pi notices after /reload.`),
  });
  if (!status) return null;
  const { enabled, extension, problem } = status;
  const hint = !enabled
    ? "Reads scripts, searches and MCP calls from Pi's session files, never the conversation."
    : extension === "absent"
      ? "Pi's session files hold no results or start times of a script's calls. A small extension records them."
      : "The extension records results and start times, so Pi's scripts can be replayed.";
  return (
    <div className="card traces-pi row">
      <div className="grow">
        <Switch label="Include what Pi runs by itself" hint={hint} checked={enabled} onChange={turn.run} />
        <FieldError>{enabled && problem && `Some of Pi's files could not be read: ${problem}`}</FieldError>
      </div>
      {(enabled || extension === "installed") && (
        <Button
          small
          variant={extension === "installed" ? "ghost" : "secondary"}
          pending={install.pending}
          onClick={() => install.run(extension !== "installed")}
        >
          {EXTENSION_ACTIONS[extension]}
        </Button>
      )}
    </div>
  );
}
