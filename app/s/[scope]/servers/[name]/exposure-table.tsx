import { type ReactNode, useMemo } from "react";
import { type Exposure, EXPOSURES } from "../../../../../server/domain/exposure.ts";
import { plural } from "../../../../../server/domain/text.ts";
import { savedToast } from "../../../../client/saved-toast.ts";
import { useScope } from "../../../../client/session.ts";
import { useAction } from "../../../../client/use-api.ts";
import { Badge } from "../../../../components/badge.tsx";
import { FieldError } from "../../../../components/field.tsx";
import { SaveBar } from "../../../../components/save-bar.tsx";
import { Segmented } from "../../../../components/segmented.tsx";
import { ExposureCounts } from "../../../../components/server-status.tsx";
import { ServerCost, useDraftChange } from "../../cost/server-cost.tsx";
import { TokenChange } from "../../cost/token-bar.tsx";
import { EXPOSURE_MEANINGS } from "./exposure-picker.tsx";
import { judgeRules, type RuleSet, toSettings } from "./exposure-rules.ts";
import { ReadOnlySwitch } from "./guardrails/read-only-switch.tsx";
import { changeLayer } from "./layer-requests.ts";
import { RuleRows } from "./rule-rows.tsx";
import { useServer } from "./server-context.ts";
import { ToolRows } from "./tool-rows.tsx";

function savedWith(tokens: number): string {
  if (tokens === 0) return "Exposure saved.";
  return `Exposure saved: ${plural(Math.abs(tokens), "token")} ${tokens < 0 ? "fewer" : "more"} per request at the gateway.`;
}

export function ExposureTable(): ReactNode {
  const open = useServer();
  const { server, draft, param } = open;
  const { value, toolNames, saved, decisions, target } = draft;
  const judged = useMemo(() => judgeRules(value, toolNames, saved), [value, toolNames, saved]);
  const tokens = useDraftChange();
  const save = useAction(
    ({ sent }: { sent: RuleSet; tokens: number }) => {
      const { exposure = null, toolExposure } = toSettings(sent);
      const before = toSettings(draft.opened.value);
      // A project's adjustment holds only what differs, and needs an empty list to drop the person's own rules.
      const hasSameRules = JSON.stringify(toolExposure) === JSON.stringify(before.toolExposure);
      return changeLayer(
        open,
        target,
        {
          ...(exposure !== (before.exposure ?? null) && { exposure }),
          ...(!hasSameRules && { toolExposure: toolExposure ?? (target === "override" ? {} : null) }),
        },
        draft.opened.source,
      );
    },
    {
      inline: true,
      onDone: (answer, { sent, tokens }) => (draft.settle(sent), savedToast(savedWith(tokens), param.scope, answer)),
    },
  );
  function trySave(): void {
    const invalid = document.querySelector<HTMLElement>('.exposure [aria-invalid="true"]');
    if (invalid) invalid.focus();
    else save.run({ sent: value, tokens });
  }
  const groups = Object.groupBy(decisions, ({ exposure }) => exposure);
  const counts = Object.fromEntries(EXPOSURES.map((exposure) => [exposure, groups[exposure]?.length ?? 0])) as Record<
    Exposure,
    number
  >;
  const changed = server.tools.filter(({ exposure }, index) => exposure !== decisions[index]?.exposure).length;
  return (
    <>
      <TargetChoice />
      <ReadOnlySwitch mine={target === "narrowing"} />
      <ServerCost />
      <div className="card exposure">
        <RuleRows {...judged} />
        <ToolRows />
      </div>
      <ul className="row exposure-legend hint" aria-label="What each exposure means">
        {EXPOSURES.map((exposure) => (
          <li key={exposure}>
            <Badge tone={exposure}>{exposure}</Badge> {EXPOSURE_MEANINGS[exposure]}
          </li>
        ))}
      </ul>
      <SaveBar draft={draft} pending={save.pending} onSave={trySave} onDiscard={save.reset}>
        <strong>{changed === 0 ? "Rules changed" : `${plural(changed, "tool")} will change`}</strong>
        {tokens !== 0 && <TokenChange tokens={tokens} unit=" tokens" />}
        <span className="row wide-only">
          <ExposureCounts counts={counts} />
        </span>
        <FieldError>{save.error?.message}</FieldError>
      </SaveBar>
    </>
  );
}

function TargetChoice(): ReactNode {
  const { draft } = useServer();
  const { isProject, canEdit } = useScope();
  if (!isProject) return null;
  const { target, isDirty } = draft;
  const explanations = {
    entry: canEdit ? "These rules hold for every member." : "Only the project's editors can change these rules.",
    narrowing: "Your own choices, at the gateway only. They cannot bring back a tool that the project hides.",
    override: "Changes here hold only in this project, for each member who has a server of this name.",
  };
  return (
    <div className="row">
      {target !== "override" && (
        <Segmented
          label="Rules for"
          value={target}
          disabled={isDirty}
          options={[
            { value: "entry", label: "The project" },
            { value: "narrowing", label: "Just for me" },
          ]}
          onChange={(chosen) => draft.setJustForMe(chosen === "narrowing")}
        />
      )}
      <span className="hint">{explanations[target]}</span>
    </div>
  );
}
