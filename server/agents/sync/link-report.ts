import type { FolderTrust } from "../pi/pi-trust.ts";
import { plural } from "../../domain/text.ts";
import type { FileChange } from "./file-changes.ts";
import type { HostSides } from "./host-sides.ts";

export type FileCondition = "in-step" | "not-written" | "needs-review" | "missing" | "unreadable" | "unwritable";

/** How a link stood after its last round. */
export interface LinkReport {
  condition: FileCondition;
  problems: string[];
  notices: string[];
  differences: FileChange[];
  /** The problems and notices that only announce the differences. A page that shows those leaves these out. */
  aboutDifferences: string[];
  /** Whether writing the file again from Toolyard would mend something. */
  canRewrite: boolean;
  /** For a project: whether Pi reads its file at all. */
  trust?: FolderTrust;
}

export const IN_STEP: LinkReport = {
  condition: "in-step",
  problems: [],
  notices: [],
  differences: [],
  aboutDifferences: [],
  canRewrite: false,
};

const BRING_BACK = "Bring the server back under History, or delete the entry.";

export function failedReport(condition: FileCondition, problem: string, canRewrite = false): LinkReport {
  return { ...IN_STEP, condition, problems: [problem], canRewrite };
}

export function reportOf(path: string, { view, differences, notices }: HostSides, isBehind: boolean): LinkReport {
  const { scope, left } = view;
  const due = `${path} does not have Toolyard's latest changes yet. To write them, run: toolyard sync`;
  const review = "Decide under Agent files, or run: toolyard review";
  const conflicts = differences
    .filter(({ kind }) => kind === "conflict")
    .map(({ server }) => `"${server}" was changed both in ${path} and in Toolyard. ${review}`);
  const proposed = differences.length - conflicts.length;
  const proposals =
    proposed > 0 ? [`${path} has ${plural(proposed, "change")} that the project has not accepted yet. ${review}`] : [];
  const [invalid, loops]: [string[], string[]] = [[], []];
  for (const [name, { fault, url }] of left)
    if (fault) invalid.push(`Toolyard skips "${name}" in ${path}. ${fault}`);
    else if (url === `${view.gatewayUrl}/servers/${name}` && !scope.servers.some((server) => server.name === name))
      invalid.push(`"${name}" in ${path} points at a server that Toolyard does not have. ${BRING_BACK}`);
    else loops.push(`"${name}" in ${path} points at Toolyard itself, so it is not added as a server.`);
  const canRewrite = scope.servers.some(({ name }) => left.has(name));
  return {
    condition: canRewrite || differences[0] || invalid[0] ? "needs-review" : isBehind ? "not-written" : "in-step",
    problems: [...invalid, ...conflicts],
    notices: [...proposals, ...loops, ...notices, ...(isBehind ? [due] : [])],
    differences,
    aboutDifferences: [...conflicts, ...proposals],
    canRewrite,
  };
}
