import type { ReactNode } from "react";
import { Badge, StatusDot } from "../components/badge.tsx";
import { Button } from "../components/button.tsx";
import { Notice } from "../components/notice.tsx";
import type { Verb } from "./change-dialog.tsx";
import type { ShownAgent } from "./use-agents.ts";

const MENDS: Record<ShownAgent["faults"][number]["kind"], string | undefined> = {
  lost: "Put the entry back",
  moved: "Update the entry",
  variables: "Pass the variables on",
  added: "Move to Toolyard",
  waiting: "Try again",
  rules: "Copy the rules to Toolyard",
  blocked: undefined,
};

export function AgentCard({ agent, onAsk }: { agent: ShownAgent; onAsk(verb: Verb): void }): ReactNode {
  const { label, state, file, moved, native, faults, allowsScripts, canAllowScripts } = agent;
  const isConnected = state === "connected";
  const movable = native.filter(({ reason }) => !reason).map(({ name }) => name);
  const [tone, words] = !isConnected
    ? (["neutral", "Not connected"] as const)
    : faults.length > 0
      ? (["warning", "Needs attention"] as const)
      : (["success", "Connected"] as const);
  return (
    <section className="card padded stack" aria-label={label}>
      <div className="heading">
        <div className="grow">
          <div className="row">
            <h2>{label}</h2>
            <StatusDot tone={tone}>{words}</StatusDot>
            {allowsScripts && canAllowScripts && <Badge>Scripts run without asking</Badge>}
          </div>
          <code className="prose muted">{file}</code>
        </div>
        <div className="row">
          {isConnected && canAllowScripts && !allowsScripts && (
            <Button onClick={() => onAsk("allow")}>Allow scripts</Button>
          )}
          <Button
            variant={isConnected ? "secondary" : "primary"}
            onClick={() => onAsk(isConnected ? "disconnect" : "connect")}
          >
            {isConnected ? "Disconnect" : "Connect"}
          </Button>
        </div>
      </div>
      {moved.length > 0 && <p className="prose">Moved to Toolyard: {moved.join(", ")}.</p>}
      {!isConnected && movable.length > 0 && (
        <p className="prose">Servers that can move to Toolyard: {movable.join(", ")}.</p>
      )}
      {native.map(
        ({ name, reason }, index) =>
          reason && (
            <p key={index} className="prose muted">
              <strong>{name}</strong> stays in {label}. {reason}
            </p>
          ),
      )}
      {faults.map(({ kind, message }) => (
        <Notice
          key={message}
          tone="warning"
          action={MENDS[kind] && <Button onClick={() => onAsk("connect")}>{MENDS[kind]}</Button>}
        >
          <span className="prose">{message}</span>
        </Notice>
      ))}
    </section>
  );
}
