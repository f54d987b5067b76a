import { X } from "lucide-react";
import type { ReactNode, Ref } from "react";
import type { ToolReport } from "../../../../../server/http/server-reports.ts";
import { summaryOf } from "../../../../../server/model/declarations.ts";
import type { Exposure } from "../../../../../server/model/exposure.ts";
import type { LayeredDecision } from "../../../../../server/model/layers.ts";
import type { ToolDefinition } from "../../../../../server/model/tools.ts";
import { setQueryParams } from "../../../../client/use-query-param.ts";
import { Badge } from "../../../../components/badge.tsx";
import { IconButton } from "../../../../components/button.tsx";
import { ToolTokens } from "../../cost/server-cost.tsx";
import { ExposurePicker } from "./exposure-picker.tsx";
import { useServer } from "./server-context.ts";
import { revealInvisible } from "../../../../../server/model/invisible.ts";
import { GuardBadges, WithheldBadge } from "./guardrails/tool-badges.tsx";

interface ToolRowProps {
  tool: ToolReport;
  decision: LayeredDecision;
  index: number;
  ref: Ref<HTMLDivElement>;
  onExpose(names: string[], exposure: Exposure): void;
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

export function ToolRow({ tool, decision, index, ref, onExpose }: ToolRowProps): ReactNode {
  const { server, draft } = useServer();
  const { definition } = tool;
  const { name } = definition;
  const { exposure, rule, layer } = decision;
  const reworded = rewordingOf(server.options.descriptions, name);
  const isOfEditedLayer = layer === (draft.target === "narrowing" ? "narrowing" : undefined);
  // A click must never change a rule whose effect this row would not show.
  const isLocked =
    tool.withheld !== undefined || (!isOfEditedLayer && (exposure === "hidden" || draft.target !== "narrowing"));
  const origin = isOfEditedLayer
    ? undefined
    : layer === "personal"
      ? "your own server"
      : layer
        ? "just for me"
        : "the project";
  const clear = (): void => draft.set({ ...draft.value, rules: draft.value.rules.filter(({ glob }) => glob !== name) });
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
        <ToolTokens name={name} />
      </div>
      <div
        role="cell"
        className="exposure-why"
        title={layer && "This holds at the gateway. Pi, reading the project's file, does not know of it."}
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
        {rule === name && isOfEditedLayer && draft.canEdit && (
          <IconButton icon={X} label={`Clear the rule for ${name}`} onClick={clear} />
        )}
      </div>
      <div role="cell" className="exposure-choice">
        <ExposurePicker
          label={`Exposure of ${name}`}
          value={exposure}
          disabled={!draft.canEdit || isLocked}
          onChange={(chosen) => onExpose([name], chosen)}
        />
      </div>
    </div>
  );
}
