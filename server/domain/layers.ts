import {
  type Exposure,
  type ExposureDecision,
  exposureDecider,
  type ExposureSettings,
  possibleExposures,
} from "./exposure.ts";
import type { Restraints } from "./server-entry.ts";

/** A member's own choices for one server of a project. They are never written to the project's file. */
export interface Narrowing extends ExposureSettings, Restraints {
  enabled?: false;
}

/** The exposure settings that meet in one server for one person. */
export interface ExposureLayers {
  /** The server's entry, after Pi's merge. */
  entry: ExposureSettings;
  /** The person's own server of the same name, which the project replaces or overrides. */
  personal?: ExposureSettings;
  narrowing?: Narrowing;
}

export interface LayeredDecision extends ExposureDecision {
  /** The layer that decided, when it was not `entry`. Pi, reading the files, would decide otherwise. */
  layer?: "personal" | "narrowing";
}

/** `hidden` wins between people: no project unhides what a person hid, and no member what a project hid. */
export function layeredDecider({ entry, personal, narrowing }: ExposureLayers): (toolName: string) => LayeredDecision {
  const byEntry = exposureDecider(entry);
  if (!personal && !narrowing) return byEntry;
  const byPersonal = personal && exposureDecider(personal);
  const byNarrowing = narrowing && exposureDecider(narrowing);
  return (toolName) => {
    const shared = byEntry(toolName);
    if (shared.exposure === "hidden") return shared;
    const own = byPersonal?.(toolName);
    if (own?.exposure === "hidden") return { ...own, layer: "personal" };
    const narrowed = byNarrowing?.(toolName);
    return narrowed && (narrowed.rule !== undefined || narrowing?.exposure)
      ? { ...narrowed, layer: "narrowing" }
      : shared;
  };
}

/** Every exposure that some tool could have, known before the server has listed any. */
export function possibleLayeredExposures({ entry, narrowing }: ExposureLayers): Set<Exposure> {
  if (!narrowing) return possibleExposures(entry);
  const narrowed = possibleExposures({ ...narrowing, exposure: narrowing.exposure ?? "hidden" });
  return narrowing.exposure ? narrowed : narrowed.union(possibleExposures(entry));
}
