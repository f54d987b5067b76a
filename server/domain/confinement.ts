import type { Person } from "./people.ts";
import type { ServerOptions } from "./server-entry.ts";

export const ANY_HOST = "*";

export const WAIVER_WARNING =
  "Unconfined, it runs with all the rights of Toolyard's system user. Anyone who can call its tools may be able to read Toolyard's key, every stored secret and the owner's files, and so act as the owner.";

/** `default` is for a server that runs on the host for other people, `chosen` for one whose options ask for it. */
export type ConfinementState = "default" | "chosen" | "waived" | "none";

export function confinementOf(
  person: Pick<Person, "role">,
  inProject: boolean,
  options: ServerOptions,
): ConfinementState {
  if (options.confine) return "chosen";
  const servesOthers = person.role !== "owner" || (inProject && options.runsOn === "host" && options.shared === true);
  if (!servesOthers) return "none";
  return options.confine === false ? "waived" : "default";
}

/** Pi would start a confined server unconfined, so it never gets the entry itself. */
export function goesThroughToolyard({ throughToolyard, confine }: ServerOptions): boolean {
  return Boolean(throughToolyard || confine);
}

/** `hostname` is as `URL` spells it. */
export function isListedHost(hosts: readonly string[], hostname: string, port: number): boolean {
  return hosts.some((listed) =>
    [hostname, `${hostname}:${port}`].some((host) =>
      listed.startsWith("*.") ? host.endsWith(listed.slice(1)) : host === listed,
    ),
  );
}
