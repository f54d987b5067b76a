import type { PinMismatch } from "./pins.ts";

/** Why a tool is hidden although its exposure rules would show it. */
export type Withheld = "read-only" | "app-only" | PinMismatch;

/** Each follows "is withheld:". */
export const WITHHELD_BECAUSE: Record<Withheld, string> = {
  "read-only": "the server is read-only here, and this tool is not annotated as read-only",
  "app-only": "its server offers it only to its own app, and not to models",
  new: "it is new since the server was pinned, and nobody has reviewed it",
  changed: "its definition changed since the server was pinned, and nobody has reviewed the change",
  "not-locked": "its definition is not the one in the project's lockfile",
  "broken-lockfile": "the project's lockfile cannot be read",
};
