import { goesThroughToolyard } from "../../domain/confinement.ts";
import { hasProjectRole, type Person } from "../../domain/people.ts";
import { addressOf } from "../../domain/scope.ts";
import { isOverride } from "../../domain/server-entry.ts";
import { canGoThrough } from "./file-plan.ts";
import type { Link } from "./link.ts";
import { shownDifference } from "./shown-difference.ts";

/** A linked file as the panel and the command line show it. */
export interface LinkView extends Omit<Link["report"], "differences"> {
  scope: string;
  file: string;
  folder?: string;
  mode: Link["state"]["mode"];
  differences: ReturnType<typeof shownDifference>[];
  servers: { name: string; place: Place; throughToolyard: boolean; canGoThrough: boolean }[];
}

/** How the file holds a server. */
type Place = "through" | "override" | "native" | "gateway" | "left-out";

export function describeLink(person: Person, { parts, scope, path, report, state, last }: Link): LinkView {
  const mayReview = hasProjectRole(parts.scopes.roleOf(person, scope), "editor");
  const placeOf = (name: string, isPatch: boolean): Place => {
    if (last?.outputs.some((output) => output.name === name)) return "through";
    if (!last?.standIns.includes(name) || last.wanted.has(name)) return isPatch ? "override" : "native";
    return state.mode === "gateway" ? "gateway" : "left-out";
  };
  return {
    ...report,
    scope: addressOf(scope),
    file: path,
    folder: scope.settings.folder,
    mode: state.mode,
    aboutDifferences: mayReview ? report.aboutDifferences : [],
    differences: mayReview ? report.differences.map((open) => shownDifference(open, scope.kind === "project")) : [],
    servers: scope.servers.map(({ name, entry, options }) => ({
      name,
      place: placeOf(name, isOverride(entry)),
      throughToolyard: goesThroughToolyard(options),
      canGoThrough: canGoThrough(entry),
    })),
  };
}
