import { useMemo, useState } from "react";
import type { ServerReport } from "../../../../../server/tools/servers/server-reports.ts";
import type { ExposureSettings } from "../../../../../server/domain/exposure.ts";
import { type ExposureLayers, type LayeredDecision, layeredDecider } from "../../../../../server/domain/layers.ts";
import { formatJson } from "../../../../client/format.ts";
import { useScope } from "../../../../client/session.ts";
import { type Draft, useDraft } from "../../../../client/use-draft.ts";
import { useSettled } from "../../../../client/use-settled.ts";
import { type RuleSet, toRuleSet, toSettings } from "./exposure-rules.ts";

/** What an edit changes: the server's own entry, a project's adjustment of a personal server, or one member's choices. */
export type Target = "entry" | "override" | "narrowing";

export interface ExposureDraft extends Draft<RuleSet, ServerReport> {
  target: Target;
  setJustForMe(justForMe: boolean): void;
  canEdit: boolean;
  saved: ExposureSettings;
  /** The edited settings, as they would be saved. */
  settings: ExposureSettings;
  /** `settings` at the last pause in typing. */
  settledSettings: ExposureSettings;
  /** All the layers, with the edit in its place. */
  layers: ExposureLayers;
  layersWith(settings: ExposureSettings): ExposureLayers;
  /** What each of the server's tools would get, in their order. */
  decisions: LayeredDecision[];
  toolNames: string[];
}

const NONE: ExposureSettings = {};
const print = (set: RuleSet): string => formatJson(toSettings(set));

function layersOf(server: ServerReport, target: Target, edited: ExposureSettings): ExposureLayers {
  const { entry, personal, narrowing } = server;
  if (target === "narrowing") return { entry, personal, narrowing: edited };
  return { entry: edited, personal: target === "override" ? (personal ?? entry) : personal, narrowing };
}

export function useExposureDraft(server: ServerReport): ExposureDraft {
  const scope = useScope();
  const [justForMe, setJustForMe] = useState(false);
  const target = server.definedIn !== scope.slug ? "override" : justForMe ? "narrowing" : "entry";
  const saved = target === "narrowing" ? (server.narrowing ?? NONE) : server.entry;
  const toolNames = useMemo(() => server.tools.map(({ definition }) => definition.name), [server.tools]);
  const draft = useDraft(
    useMemo(() => toRuleSet(saved, new Set(toolNames)), [saved, toolNames]),
    print,
    server,
  );
  const settings = useMemo(() => toSettings(draft.value), [draft.value]);
  const layers = useMemo(() => layersOf(server, target, settings), [server, target, settings]);
  return {
    ...draft,
    target,
    setJustForMe: (chosen) => (draft.discard(), setJustForMe(chosen)),
    canEdit: scope.canEdit || target === "narrowing",
    saved,
    settings,
    settledSettings: useSettled(settings),
    layers,
    layersWith: (other) => layersOf(server, target, other),
    decisions: useMemo(() => {
      const decide = layeredDecider(layers);
      return server.tools.map(({ definition, withheld }) =>
        withheld ? { exposure: "hidden" } : decide(definition.name),
      );
    }, [server.tools, layers]),
    toolNames,
  };
}
