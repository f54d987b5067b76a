import { z } from "zod";
import { anyObject, defineKind } from "../../store/kind.ts";
import type { Cursor } from "../kit/logs/log-format.ts";

/** By agent, whether its logs are read. */
export const LOG_SWITCHES = defineKind({
  name: "log-switch",
  schema: z.boolean(),
  owner: "installation",
  isDisposable: true,
});

/** Each format checks its own cursors, and reads a file from its start when one does not fit. */
export const LOG_CURSORS = defineKind({
  name: "log-cursor",
  schema: anyObject<Cursor>(),
  owner: "installation",
  isDisposable: true,
});
