import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sameJson } from "../agent-files/json-text.ts";
import { type McpFile, readMcpFile, textWithEntries } from "../agent-files/mcp-file.ts";
import { readTextFile, realTarget, replaceTextFile } from "../agent-files/text-file.ts";
import { messageOf, ToolyardError } from "../model/errors.ts";
import { readOnlyEntry } from "../model/read-only.ts";
import type { Scope } from "../model/scope.ts";
import { secretsInEntry } from "../model/secrets.ts";
import type { ServerConfig, ServerEntry } from "../model/server-entry.ts";
import { contains } from "../upstream/folders.ts";
import type { FileHistory } from "./file-history.ts";
import { type FilePlan, planFile } from "./file-plan.ts";
import { type FileSide, fileSideOf, isFrozen } from "./file-side.ts";
import type { LinkKeys } from "./link-keys.ts";
import type { LinksParts } from "./link-parts.ts";
import { failedReport, type LinkReport, reportOf } from "./link-report.ts";
import type { LinkState, Output } from "./link-state.ts";
import { mergeServer, nextAgreed } from "./merge.ts";
import { launchFor, spellingsFor } from "./secret-commands.ts";

/** How long another program may leave the file empty or away while it saves. */
const SAVE_MAX_MS = 200;

export interface RoundOptions {
  /** Write even though nobody has edited anything since the file was adopted. */
  write?: boolean;
  /** A person asked for it: replace a lost or broken file, and broken entries of servers that the scope has. */
  rewrite?: boolean;
  /** Put back the native entries. */
  unlinking?: boolean;
}

/** One link, as a round sees it. */
export interface LinkedFile {
  readonly parts: LinksParts;
  readonly scopeId: string;
  readonly path: string;
  readonly keys: LinkKeys;
  readonly history: FileHistory;
  readonly state: LinkState;
  remember(changes: Partial<LinkState>): Promise<void>;
}

/** Reads the file, merges, and writes it. Resolves to undefined when someone else wrote the file in between. */
export async function runRound(link: LinkedFile, options: RoundOptions): Promise<LinkReport | undefined> {
  const { parts, scopeId, path } = link;
  let scope = parts.scopes.require(scopeId);
  const isQuiet = !options.write && link.state.untouched === fingerprintOf(link, scope);
  if (scope.slug !== null) assertInsideProject(path);
  const file = readMcpFile(path);
  const lost = lossOf(link, file);
  if (lost && !options.rewrite) return scope.slug !== null || (await rememberLoss(link, file)) ? lost : undefined;

  const side = fileSideOf(file, scope, link.state, parts.isOwnGateway);
  const agreed = new Map(lost ? [] : link.state.agreed);
  for (const name of link.state.withheld) if (!side.servers.has(name)) agreed.delete(name);
  for (const { name } of options.rewrite ? scope.servers : [])
    if (side.invalid.delete(name) || side.loops.delete(name)) agreed.delete(name);
  if (scope.slug === null) scope = await adopt(link, side, agreed);

  const plan = planFor(link, { scope, file, side, agreed }, options);
  const isBehind = Boolean(lost) || !sameJson(Object.fromEntries(plan.entries), Object.fromEntries(file.entries));
  const report = reportOf(path, scope, side, plan);
  let inFile = side.servers;
  let settled: Partial<LinkState> = {};
  if (isQuiet && isBehind) {
    report.notices.push(`${path} lacks some of what Toolyard has. The next edit writes it, and so does: toolyard sync`);
    if (report.condition === "in-step") report.condition = "not-written";
  } else {
    try {
      const written = await carryOut(link, file, side, plan, isBehind);
      if (!written) return undefined;
      [inFile, settled] = [plan.native, written];
    } catch (error) {
      if (!(error instanceof ToolyardError)) throw error;
      report.condition = "unwritable";
      report.problems.push(`${messageOf(error)} Toolyard keeps the change, and tries again.`);
      if (options.rewrite) return report;
    }
  }
  const stored = new Map(scope.servers.map(({ name, entry }) => [name, entry]));
  const next = [...new Set([...agreed.keys(), ...stored.keys()])].flatMap((name): LinkState["agreed"] => {
    if (settled.withheld?.includes(name)) return [];
    const entry = isFrozen(side, name)
      ? agreed.get(name)
      : nextAgreed(agreed.get(name), stored.get(name), inFile.get(name));
    return entry ? [[name, entry]] : [];
  });
  await link.remember({ ...settled, agreed: next, untouched: isQuiet ? fingerprintOf(link, scope) : undefined });
  return report;
}

export function fingerprintOf({ parts }: LinkedFile, scope: Scope): string {
  const servers = scope.servers.map(({ name, revision }) => `${name} ${revision}`).sort();
  return hash("sha256", JSON.stringify([servers, parts.secrets.names(scope.id)]));
}

/** A cloned repository could otherwise aim our writes at any JSON file of the owner's. */
export function assertInsideProject(path: string): void {
  const [folder, target] = [realTarget(dirname(dirname(path))), realTarget(path)];
  if (!existsSync(folder))
    throw new ToolyardError(
      "not_found",
      `The folder ${folder} is gone. Nothing was deleted. Bring it back, or unlink it.`,
    );
  if (target === folder || !contains(folder, target))
    throw new ToolyardError(
      "forbidden",
      `${path} leads out of the project's folder, to ${target}, so it is left alone.`,
    );
}

function lossOf({ path, state }: LinkedFile, file: McpFile): LinkReport | undefined {
  const advice = "Nothing was deleted. Mend the file, or write it again with: toolyard sync --rewrite";
  if (file.problem) return failedReport("unreadable", `${file.problem} ${advice}`, true);
  if (Object.hasOwn(file.document, "mcpServers") || state.agreed.length + state.outputs.length === 0) return undefined;
  return failedReport(
    "missing",
    `${path} ${file.text === undefined ? "is gone" : 'has no "mcpServers"'}. ${advice}`,
    true,
  );
}

/**
 * `pi mcp add` would start a lost file afresh, and all that it then lacks must not count as removed.
 * Resolves to false when the file was only caught in the middle of a save.
 */
async function rememberLoss(link: LinkedFile, { text, problem }: McpFile): Promise<boolean> {
  const withheld = [...new Set([...link.state.withheld, ...link.state.agreed.map(([name]) => name)])];
  const isMistyped = problem !== undefined && Boolean(text?.trim());
  if (isMistyped || withheld.length === link.state.withheld.length) return true;
  await sleep(SAVE_MAX_MS);
  if (readTextFile(link.path) !== text) return false;
  await link.remember({ withheld });
  return true;
}

/** The owner's own file is trusted, so its changes go straight into the scope. */
function adopt(
  { parts, scopeId }: LinkedFile,
  side: FileSide,
  agreed: ReadonlyMap<string, ServerEntry>,
): Promise<Scope> {
  return parts.scopes.editServers(scopeId, "mcp.json", (scope) => {
    const stored = new Map(scope.servers.map((server) => [server.name, server]));
    const edits = new Map<string, ServerConfig | null>();
    for (const name of new Set([...side.servers.keys(), ...stored.keys()])) {
      const server = stored.get(name);
      const entry = mergeServer(agreed.get(name), server?.entry, side.servers.get(name)).scope;
      if (!isFrozen(side, name) && !sameJson(entry, server?.entry))
        edits.set(name, entry ? { entry, options: server?.options ?? {} } : null);
    }
    return edits;
  });
}

function planFor(
  { parts, state }: LinkedFile,
  sides: { scope: Scope; file: McpFile; side: FileSide; agreed: ReadonlyMap<string, ServerEntry> },
  { unlinking }: RoundOptions,
): FilePlan & Pick<LinkState, "launch"> {
  const { id, slug } = sides.scope;
  let launch: LinkState["launch"];
  const { toolsOf } = parts;
  const ownerId = parts.people.owner.id;
  const isStored = (name: string, holderId = id): boolean => parts.secrets.get(holderId, name) !== undefined;
  const command = (): string => (launch ??= launchFor(parts.settings, state.launch)).command;
  const plan = planFile({
    ...sides,
    mode: state.mode,
    usesGateway: !unlinking,
    gatewayUrl: `${parts.baseUrl()}/mcp${slug === null ? "" : `/projects/${slug}`}`,
    // Everybody who has a project's file resolves its references on their own machine.
    spell: (server, entry) => (slug === null ? spellingsFor(server, entry, isStored, command) : []),
    asReadOnly: (server, entry) => readOnlyEntry(entry, toolsOf(parts.people.owner, sides.scope, server)),
    isGranted: (server) => parts.secrets.isGranted(ownerId, sides.scope, server),
    isOnlyHere: (name) =>
      slug !== null && !parts.settings.environment[name] && (isStored(name) || isStored(name, ownerId)),
  });
  return { ...plan, launch };
}

/** Gives Pi its keys and writes the file. Resolves to what is to be remembered from now on. */
async function carryOut(
  link: LinkedFile,
  file: McpFile,
  side: FileSide,
  plan: FilePlan & Pick<LinkState, "launch">,
  isBehind: boolean,
): Promise<Partial<LinkState> | undefined> {
  const before = link.state;
  const holder = { userId: link.parts.people.owner.id, scopeId: link.scopeId };
  const outputs: Output[] = [];
  const remember = (known: Output[]): Promise<void> => link.remember({ outputs: known });
  for (const wanted of plan.outputs)
    outputs.push(await link.keys.provide(wanted, link.state.outputs, holder, remember));
  const spellings = [...before.spellings.filter(({ server }) => isFrozen(side, server)), ...plan.spellings];
  const settled = {
    withheld: plan.withheld,
    derived: [...before.derived.filter((name) => isFrozen(side, name)), ...plan.derived],
    outputs,
    spellings,
  };
  let { writes } = before;
  if (isBehind) {
    const staying = new Set(spellings.map((spelling) => JSON.stringify(spelling)));
    const outgoing = before.spellings.filter((old) => !staying.has(JSON.stringify(old)));
    const withheld = [...new Set([...before.withheld, ...plan.withheld])];
    const derived = [...new Set([...before.derived, ...plan.derived])];
    await link.remember({ withheld, derived, spellings: [...outgoing, ...spellings] });
    const text = textWithEntries(file, plan.entries);
    const reversible = sameJson(settled, {
      withheld: before.withheld,
      derived: before.derived,
      outputs: before.outputs,
      spellings: before.spellings,
    });
    await link.history.record({
      number: ++writes,
      at: new Date().toISOString(),
      before: file.text,
      after: text,
      reversible,
    });
    const isPrivate = [...plan.native.values()].some((entry) => secretsInEntry(entry).length > 0);
    if (!(await replaceTextFile(link.path, { expected: file.text, text, isPrivate }))) return undefined;
  }
  await link.keys.retire(link.state.outputs, outputs);
  return { ...settled, launch: plan.launch, writes };
}
