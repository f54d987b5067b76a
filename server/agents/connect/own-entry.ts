import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { firstMatch } from "../../domain/approvals.ts";
import type { JsonObject } from "../../domain/tools.ts";
import { ENTRY_NAME } from "../kit/snippets.ts";
import { isStdioCommand, PLACE_VARIABLES, type Program } from "../kit/program.ts";
import type { AgentSetup } from "./agent-setup.ts";
import { listAt, objectAt, textsAt, valueAt } from "../kit/settings/config-file.ts";
import type { Edit } from "../kit/settings/file-edits.ts";

const ENV_FIELDS = ["env", "environment"];

/** The command of an entry, and the variables that say which Toolyard it starts. */
export function programOf(raw: JsonObject): Program {
  const [command = "", ...args] = [...textsAt(raw, "command"), ...textsAt(raw, "args")];
  const env = ENV_FIELDS.flatMap((field) =>
    PLACE_VARIABLES.flatMap((name) => textsAt(raw, field, name).map((value) => [name, value])),
  );
  return { command, args, ...(env.length > 0 && { env: Object.fromEntries(env) }) };
}

export function startsToolyard(raw: JsonObject): boolean {
  const { command, args } = programOf(raw);
  return isStdioCommand([command, ...args]);
}

/** An entry with a key or a flag reaches less than plain `toolyard stdio` does, or another Toolyard, so it is never replaced. */
export function isPlainEntry(raw: JsonObject): boolean {
  const hasKey = ENV_FIELDS.some((field) => "TOOLYARD_KEY" in objectAt(raw, field));
  return startsToolyard(raw) && programOf(raw).args.at(-1) === "stdio" && !hasKey;
}

/** Any Node that is still there will do, so that starting Toolyard with another one changes nothing. */
export function hasMoved(raw: JsonObject, program: Program): boolean {
  const { command, ...rest } = programOf(raw);
  return (
    !isAbsolute(command) || !existsSync(command) || !isDeepStrictEqual({ ...rest, command: program.command }, program)
  );
}

/** Why the agent would not use the entry. */
export function entryObstacle({ agent, ours, restrictionsOn }: AgentSetup, program: Program): string | undefined {
  if (ours && !isPlainEntry(ours.raw))
    return `${ours.file.path} has an entry called ${ENTRY_NAME} that is not plain toolyard stdio. Remove or rename it first.`;
  const denial = restrictionsOn(ENTRY_NAME, program).find(
    ({ rules, only }) => !only && firstMatch(rules, { name: "codemode", inputSchema: {} })?.action === "deny",
  );
  return (
    denial && `${denial.file} does not let ${agent.label} use a server called ${ENTRY_NAME}. Allow it there first.`
  );
}

/** Adds the entry, or mends how it starts Toolyard. Whatever else a person has set in it stays. */
export function entryEdits({ config, ours, file }: AgentSetup, program: Program, variables: string[]): Edit[] {
  const wanted = config.entry(program, variables);
  const unset = config.settings?.filter(({ path }) => valueAt(file.document, ...path) === undefined) ?? [];
  if (!ours) return [{ path: [...config.containers[0], ENTRY_NAME], value: wanted }, ...unset];
  const { raw, path } = ours;
  const mended: JsonObject = hasMoved(raw, program) ? { command: wanted.command, args: wanted.args } : {};
  for (const field of ENV_FIELDS.filter((field) => field in raw || field in wanted)) {
    const own = Object.entries(objectAt(raw, field)).filter(([name]) => !PLACE_VARIABLES.some((ours) => ours === name));
    mended[field] = { ...objectAt(wanted, field), ...Object.fromEntries(own) };
  }
  if (wanted.env_vars) mended.env_vars = [...new Set([...listAt(raw, "env_vars"), ...variables])];
  return Object.entries(mended).flatMap(([field, value]) =>
    isDeepStrictEqual(raw[field], value) ? [] : { path: [...path, field], value },
  );
}
