import { X } from "lucide-react";
import { memo, type ReactNode, type Ref } from "react";
import type { ToolCost } from "../../../../../server/tools/cost/cost-reports.ts";
import type { ToolReport } from "../../../../../server/tools/servers/server-reports.ts";
import { summaryOf } from "../../../../../server/domain/declarations.ts";
import type { Exposure } from "../../../../../server/domain/exposure.ts";
import type { LayeredDecision } from "../../../../../server/domain/layers.ts";
import type { ToolDefinition } from "../../../../../server/domain/tools.ts";
import { setQueryParams } from "../../../../client/use-query-param.ts";
import { Badge } from "../../../../components/badge.tsx";
import { IconButton } from "../../../../components/button.tsx";
import { ToolTokens } from "../../cost/server-cost.tsx";
import { ExposurePicker } from "./exposure-picker.tsx";
import type { Target } from "./exposure-draft.ts";
import { revealInvisible } from "../../../../../server/domain/invisible.ts";
import { GuardBadges, WithheldBadge } from "./guardrails/tool-badges.tsx";

interface ToolRowProps extends LayeredDecision {
  tool: ToolReport;
  reworded: string | undefined;
  cost: ToolCost | undefined;
  target: Target;
  canEdit: boolean;
  index: number;
  ref: Ref<HTMLDivElement>;
  onExpose(names: string[], exposure: Exposure): void;
  onClear(name: string): void;
}

export function rewordingOf(descriptions: Record<string, string> = {}, name: string): string | undefined {
  return Object.hasOwn(descriptions, name) ? descriptions[name] : undefined;
}

/** What the server claims about a tool. */
export function Annotations({
  definition: { annotations },
  all,
}: {
  definition: ToolDefinition;
  all?: boolean;
}): ReactNode {
  const { readOnlyHint, destructiveHint, idempotentHint, openWorldHint } = annotations ?? {};
  return (
    <>
      {readOnlyHint ? (
        <Badge tone="success">read-only</Badge>
      ) : destructiveHint ? (
        <Badge tone="danger">destructive</Badge>
      ) : (
        readOnlyHint === false && <Badge>writes</Badge>
      )}
      {all && idempotentHint && <Badge>idempotent</Badge>}
      {all && openWorldHint && <Badge>reaches outside</Badge>}
    </>
  );
}

/** It reads nothing but its props, so that a keystroke in a glob draws only the rows that it changes. */
export const ToolRow = memo(function ToolRow(props: ToolRowProps): ReactNode {
  const { tool, exposure, rule, layer, reworded, cost, target, canEdit, index, ref, onExpose, onClear } = props;
  const { definition } = tool;
  const { name } = definition;
  const isOfEditedLayer = layer === (target === "narrowing" ? "narrowing" : undefined);
  // A click must never change a rule whose effect this row would not show.
  const isLocked =
    tool.withheld !== undefined || (!isOfEditedLayer && (exposure === "hidden" || target !== "narrowing"));
  const origin = isOfEditedLayer
    ? undefined
    : layer === "personal"
      ? "your own server"
      : layer
        ? "just for me"
        : "the project";
  return (
    <div
      ref={ref}
      role="row"
      aria-rowindex={index + 2}
      className="exposure-row tool-row"
      data-index={index}
      data-hidden={exposure === "hidden"}
      data-changed={exposure !== tool.exposure}
    >
      <div role="rowheader" className="tool-name">
        <button type="button" className="mono truncate" onClick={() => setQueryParams({ tool: name })}>
          {name}
        </button>
        <Annotations definition={definition} />
        <GuardBadges tool={tool} />
        {reworded !== undefined && <Badge tone="accent">reworded</Badge>}
        <span className="grow truncate hint wide-only">
          {summaryOf({ ...definition, description: revealInvisible(reworded ?? definition.description ?? "") }).replace(
            / …$/,
            "",
          )}
        </span>
        {cost && <ToolTokens {...cost} />}
      </div>
      <div
        role="cell"
        className="exposure-why"
        title={layer && "This holds only at the gateway. Pi ignores it when it connects to the server directly."}
      >
        {origin && <Badge>{origin}</Badge>}
        {tool.withheld ? (
          <WithheldBadge why={tool.withheld} />
        ) : rule === undefined ? (
          <span className="muted truncate">default</span>
        ) : rule === name ? (
          <span className="truncate">by name</span>
        ) : (
          <code className="truncate">{rule}</code>
        )}
        {rule === name && isOfEditedLayer && canEdit && (
          <IconButton icon={X} label={`Clear the rule for ${name}`} onClick={() => onClear(name)} />
        )}
      </div>
      <div role="cell" className="exposure-choice">
        <ExposurePicker
          label={`Exposure of ${name}`}
          value={exposure}
          disabled={!canEdit || isLocked}
          onChange={(chosen) => onExpose([name], chosen)}
        />
      </div>
    </div>
  );
});
