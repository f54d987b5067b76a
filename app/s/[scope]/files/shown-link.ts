import type { Answer, api } from "../../../client/api.ts";
import type { Tone } from "../../../components/badge.tsx";

export type ShownLink = Answer<typeof api.links.$get>["links"][number];

export const CONDITIONS: Record<ShownLink["condition"], { tone: Tone; label: string }> = {
  "in-step": { tone: "success", label: "In step" },
  "not-written": { tone: "neutral", label: "Not written yet" },
  "needs-review": { tone: "warning", label: "Needs review" },
  missing: { tone: "danger", label: "Missing" },
  unreadable: { tone: "danger", label: "Cannot be read" },
  unwritable: { tone: "danger", label: "Cannot be written" },
};

export const RELOAD_REMINDER = "A running Pi needs /reload.";
