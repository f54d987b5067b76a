"use client";
import { RefreshCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import { OWN_SCOPE } from "../../server/domain/scope.ts";
import { scopePath } from "../client/paths.ts";
import { useSession } from "../client/session.ts";
import { Button } from "../components/button.tsx";
import { Link } from "../components/link.tsx";
import { Notice } from "../components/notice.tsx";
import { Page } from "../components/page-frame.tsx";
import { Loaded } from "../components/states.tsx";
import { AgentCard } from "./agent-card.tsx";
import { ChangeDialog, type Verb } from "./change-dialog.tsx";
import { type ShownAgent, useAgents } from "./use-agents.ts";

export default function AgentsPage(): ReactNode {
  const { isOwner } = useSession();
  const query = useAgents();
  const [asked, setAsked] = useState<{ agent: ShownAgent; verb: Verb }>();
  const connectPage = <Link href={scopePath(OWN_SCOPE, "connect")}>Connect</Link>;
  if (!isOwner)
    return (
      <Page title="Agents">
        <Notice>
          Only the owner can connect agents on the machine that runs Toolyard. On your own machine run{" "}
          <code>toolyard connect</code>, or get a key under {connectPage}.
        </Notice>
      </Page>
    );
  return (
    <Page
      title="Agents"
      description="Connect an agent to give it your servers through one Toolyard entry in its settings. The entry holds no key, and works even while Toolyard is stopped."
      actions={
        <Button icon={RefreshCw} pending={query.isRefetching} onClick={() => void query.refetch()}>
          Check again
        </Button>
      }
    >
      <Loaded query={query}>
        {({ agents }) => {
          const absent = agents.filter(({ state }) => state === "absent").map(({ label }) => label);
          return (
            <div className="stack">
              {agents
                .filter(({ state }) => state !== "absent")
                .map((agent) => (
                  <AgentCard key={agent.id} agent={agent} onAsk={(verb) => setAsked({ agent, verb })} />
                ))}
              <p className="muted">
                {absent.length > 0 && `Not found on this machine: ${absent.join(", ")}. `}
                For another client or machine, get a key under {connectPage}.
              </p>
            </div>
          );
        }}
      </Loaded>
      {asked && <ChangeDialog {...asked} onClose={() => setAsked(undefined)} />}
    </Page>
  );
}
