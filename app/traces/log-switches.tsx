import type { ReactNode } from "react";
import type { AgentLogStatus } from "../../server/agents/logs/agent-logs.ts";
import { api } from "../client/api.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Button } from "../components/button.tsx";
import { FieldError, Switch } from "../components/field.tsx";
import { toast } from "../components/toast.tsx";

const EXTENSION_VERBS = { absent: "Install", different: "Update", installed: "Remove" };
const logApi = api["agent-logs"][":agent"];

function Extension({ agent, label, enabled, extension }: AgentLogStatus): ReactNode {
  const install = useAction((added: boolean) => logApi.$patch({ param: { agent }, json: { extension: added } }), {
    onDone: (_, added) =>
      toast(`${added ? "Installed" : "Removed"} ${extension?.path}. A running ${label} notices after /reload.`),
  });
  const isInstalled = extension?.state === "installed";
  if (!extension || !(enabled || isInstalled)) return null;
  return (
    <div className="row">
      <p className="hint grow">
        {extension.state === "absent"
          ? `${label}'s logs hold no results or start times of a script's calls. A small extension records them.`
          : `The extension records results and start times, so ${label}'s scripts can be replayed.`}
      </p>
      <Button
        small
        variant={isInstalled ? "ghost" : "secondary"}
        pending={install.pending}
        onClick={() => install.run(!isInstalled)}
      >
        {EXTENSION_VERBS[extension.state]} the {label} extension
      </Button>
    </div>
  );
}

/** For the owner, whose agents run on this machine. */
export function LogSwitches(): ReactNode {
  const agents = useApi(["agent-logs"], ["traces"], () => api["agent-logs"].$get()).data?.agents;
  const turn = useAction(({ agent, enabled }: { agent: string; enabled: boolean }) =>
    logApi.$patch({ param: { agent }, json: { enabled } }),
  );
  if (!agents) return null;
  return (
    <section className="card traces-logs stack tight" aria-label="Include what agents run by themselves">
      <p>
        Include what agents run by themselves.{" "}
        <span className="hint">Toolyard takes MCP calls from their logs on this machine, never the conversation.</span>
      </p>
      <div className="row traces-log-switches">
        {agents.map(({ agent, label, enabled }) => (
          <Switch key={agent} label={label} checked={enabled} onChange={(on) => turn.run({ agent, enabled: on })} />
        ))}
      </div>
      {agents.map(
        ({ agent, label, problem }) =>
          problem && <FieldError key={agent}>{`Some of ${label}'s logs could not be read: ${problem}`}</FieldError>,
      )}
      {agents.map((status) => (
        <Extension key={status.agent} {...status} />
      ))}
    </section>
  );
}
