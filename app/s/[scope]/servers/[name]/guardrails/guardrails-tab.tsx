import type { ReactNode } from "react";
import { goesThroughToolyard } from "../../../../../../server/domain/confinement.ts";
import { inWords } from "../../../../../../server/domain/text.ts";
import { serverApi } from "../../../../../client/api.ts";
import { savedToast } from "../../../../../client/saved-toast.ts";
import { saveNarrowing, saveServer } from "../../../../../client/server-edits.ts";
import { useScope } from "../../../../../client/session.ts";
import { useAction } from "../../../../../client/use-api.ts";
import { Button } from "../../../../../components/button.tsx";
import { Notice } from "../../../../../components/notice.tsx";
import { Section } from "../../../../../components/page-frame.tsx";
import { RuleList } from "../../../approvals/rule-list.tsx";
import { useServer } from "../server-context.ts";
import { PinStatus } from "./pin-status.tsx";
import { ReadOnlySwitch } from "./read-only-switch.tsx";

export function GuardrailsTab(): ReactNode {
  const { server, param, definition, canEditDefinition } = useServer();
  const { options, narrowing, override, ruleSets } = server;
  const isShared = useScope().isProject && definition.scope === param.scope;
  const tools = server.tools.map((tool) => tool.definition);
  // A member's own choices for the project come last among the personal sets.
  const personalSets = isShared ? ruleSets.filter(({ owner }) => owner === "person") : [];
  const ofOwnServer = personalSets.at(narrowing?.approvals ? -2 : -1)?.rules;
  return (
    <div className="stack loose">
      <GatewayOnly />
      <Section title="Read-only">
        <ReadOnlySwitch />
        {isShared && <ReadOnlySwitch mine />}
      </Section>
      <Section
        title="Approvals"
        description={`Ask before a call runs, or deny it, at the gateway.${isShared ? " The stricter of the project's rule and yours holds." : ""}`}
      >
        <RuleList
          title={isShared ? "The project's rules" : "Your rules"}
          rules={options.approvals ?? []}
          tools={tools}
          save={
            canEditDefinition
              ? (rules) => saveServer(server, { options: { approvals: rules.length > 0 ? rules : null } })
              : undefined
          }
        />
        {isShared && (
          <RuleList
            title="Just for me"
            rules={narrowing?.approvals ?? []}
            tools={tools}
            save={(approvals) => saveNarrowing(server, { approvals })}
          />
        )}
        {ofOwnServer && <RuleList title="From your own server of this name" rules={ofOwnServer} tools={tools} />}
        {override?.options.approvals && (
          <RuleList title="The project's rules" rules={override.options.approvals} tools={tools} />
        )}
      </Section>
      <Section
        title="Pinning"
        description="Withhold new and changed tool definitions at the gateway until someone has reviewed them."
      >
        <PinStatus />
      </Section>
    </div>
  );
}

/** Pi connects by itself unless the server goes through Toolyard, and then knows nothing of these. */
function GatewayOnly(): ReactNode {
  const { server, definition, canEditDefinition } = useServer();
  const send = useAction(() => serverApi.$patch({ param: definition, json: { options: { throughToolyard: true } } }), {
    onDone: (saved) => savedToast(`${server.name} now goes through Toolyard.`, definition.scope, saved),
  });
  const inUse = [
    server.ruleSets.length > 0 && "approval rules",
    server.pin && "pin",
    server.narrowing?.readOnly && "personal read-only switch",
  ].filter((name) => typeof name === "string");
  if (inUse.length === 0 || goesThroughToolyard(server.options)) return null;
  return (
    <Notice
      tone="warning"
      title="This holds only at the gateway"
      action={
        canEditDefinition && (
          <Button pending={send.pending} onClick={() => send.run()}>
            Send through Toolyard
          </Button>
        )
      }
    >
      When Pi connects to this server directly, it ignores the {inWords(inUse)}.
    </Notice>
  );
}
