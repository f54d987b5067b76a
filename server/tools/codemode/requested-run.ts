import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import type { Identity } from "../../domain/people.ts";
import { MASK } from "../../domain/secrets.ts";
import type { JsonObject } from "../../domain/tools.ts";
import { ownTrace, type TraceParts } from "../../team/trace-access.ts";
import type { ScriptOptions } from "./codemode.ts";
import { Replay } from "./replay.ts";
import type { SavedScripts } from "./saved-scripts.ts";

/** The script and options that a request for a run means. What it leaves out comes from the trace that it names. */
export async function requestedRun(
  parts: TraceParts & { masker: Masker; savedScripts: SavedScripts },
  identity: Identity,
  { traceId, replay, ...given }: { code?: string; args?: JsonObject; traceId?: number; replay: boolean },
): Promise<ScriptOptions & { code: string; isProjects?: boolean }> {
  const earlier = traceId === undefined ? undefined : await ownTrace(parts, identity, traceId);
  if (earlier && earlier.item.kind !== "script") throw new ToolyardError("conflict", "That trace is not a script's.");
  if (replay && !earlier) throw invalidFields({ traceId: "Name the trace to replay." });
  const source = earlier?.detail.source;
  const code = given.code ?? (source && !source.cut ? String(source.value) : undefined);
  if (code === undefined)
    throw invalidFields({
      code: earlier ? "That script was too long to record whole. Give its source." : "Give the script.",
    });
  if (!given.args && earlier?.detail.args?.cut)
    throw invalidFields({ args: "That script's args were too long to record whole. Give them again." });
  const args = given.args ?? (earlier?.detail.args?.value as JsonObject | undefined);
  if (replay && earlier) return { code, args, replay: new Replay(earlier, parts.masker.of(earlier.item.userId)) };
  refuseMask(code + JSON.stringify(args));
  // A project's saved script gets no more rights by being run again, unseen, from its trace.
  const { script, userId = "", scopeId } = (given.code === undefined && earlier?.item) || {};
  const isOwn = scopeId === userId || parts.savedScripts.list(userId).some((own) => own.code === code);
  return { code, args, isProjects: script !== undefined && !isOwn };
}

/** A script that was copied from a trace would send the mask to a server in place of the secret. */
export function refuseMask(text: string): void {
  if (text.includes(MASK))
    throw invalidFields({
      code: `${MASK} stands for a secret that was masked in a trace. Put its value back in the script or its arguments. If you mean the dots, write them as \\u2022 in the script.`,
    });
}
