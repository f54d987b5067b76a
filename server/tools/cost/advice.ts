import { oneLine } from "../../domain/declarations.ts";
import { exposureDecider } from "../../domain/exposure.ts";
import type { Caller } from "../../domain/people.ts";
import type { Scope } from "../../domain/scope.ts";
import type { ServerConfig } from "../../domain/server-entry.ts";
import { plural, shorten } from "../../domain/text.ts";
import type { Usage } from "../../domain/traces.ts";
import type { Scopes } from "../../team/scopes/scopes.ts";
import { HOUR_MS } from "../../traces/usage.ts";
import { emptySearchAdvice, type SearchAdviceParts } from "./empty-searches.ts";
import { type Advice, type Fix, fixMaker, type FixMaker, withRules } from "./fixes.ts";
import type { MeteredScope } from "./meter.ts";
import { firstStatement } from "./request-model.ts";
import { sum } from "./sum.ts";
import type { WeighedServer, WeighedTool } from "./weighed-server.ts";

const EVIDENCE_DAYS = 30;
const MUCH_USED_MIN_CALLS = 10;
const MUCH_USED_MIN_SHARE = 0.15;
const MUCH_USED_TOOLS_MAX = 3;
/** A tool is not called unused until other tools have had this many calls since it became direct. */
const UNUSED_MIN_OTHER_CALLS = 20;
const ADVICE_PER_KIND_MAX = 5;
const CHANGES_READ_MAX = 200;
const NAMES_SHOWN_MAX = 5;
const SUGGESTION_MAX_CHARS = 100;

export interface AdviceParts extends SearchAdviceParts {
  scopes: Scopes;
}

/** What all kinds of advice work from. */
interface Evidence {
  /** Those that an edit of this scope can change, the most used first. */
  servers: WeighedServer[];
  usage: Usage[];
  callsOf(server: WeighedServer, tool: WeighedTool): number;
  fix: FixMaker;
}

const nameOf = ({ tool }: WeighedTool): string => tool.definition.name;
const callsIn = (usage: readonly Usage[]): number => sum(usage.map(({ calls }) => calls));

/** Changes that the recent use of a scope speaks for. */
export async function adviseOn(parts: AdviceParts, caller: Caller, metered: MeteredScope): Promise<Advice[]> {
  const { scopes } = parts;
  const scope = scopes.require(caller.scopeId);
  const seesEveryone = scope.kind === "personal" || scopes.roleOf(caller.person, scope) === "manager";
  const usage = await usageOf(parts, caller, scope, seesEveryone);
  const byServer = Map.groupBy(usage, ({ server }) => server);
  const byTool = Map.groupBy(usage, ({ server, tool }) => `${server} ${tool}`);
  const callsTo = ({ reached }: WeighedServer): number => callsIn(byServer.get(reached.name) ?? []);
  const evidence: Evidence = {
    servers: metered.servers
      .filter(({ reached }) => reached.scope.id === scope.id)
      .sort((a, b) => callsTo(b) - callsTo(a)),
    usage,
    callsOf: ({ reached }, tool) => callsIn(byTool.get(`${reached.name} ${nameOf(tool)}`) ?? []),
    fix: await fixMaker(metered),
  };
  return [
    // One member's calls do not show that nobody else needs a tool.
    ...(seesEveryone ? await unusedDirect(evidence, scopes, scope) : []),
    ...(await muchUsed(evidence)),
    ...(await emptySearchAdvice(parts, caller, evidence, EVIDENCE_DAYS)),
    ...(await undescribed(evidence)),
  ];
}

/** A person's own servers are also used from their projects. */
async function usageOf(
  { traces, scopes }: AdviceParts,
  { person }: Caller,
  scope: Scope,
  ofEveryone: boolean,
): Promise<Usage[]> {
  const isOwn = scope.kind === "personal";
  const places = isOwn ? scopes.allOf(person) : [scope];
  const userId = ofEveryone && !isOwn ? undefined : person.id;
  const lists = await Promise.all(
    places.map(({ id }) => traces.usage({ userId, scopeId: id, hours: EVIDENCE_DAYS * 24 })),
  );
  return lists.flat().filter(({ server }) => server !== "");
}

async function muchUsed({ servers, usage, callsOf, fix }: Evidence): Promise<Advice[]> {
  const all = callsIn(usage);
  const chosen = servers
    .flatMap((server) => server.tools.map((tool) => ({ server, tool, calls: callsOf(server, tool) })))
    .filter(({ calls }) => calls >= Math.max(MUCH_USED_MIN_CALLS, all * MUCH_USED_MIN_SHARE))
    .filter(({ tool }) => tool.pi.declarable && [tool.exposure.pi, tool.exposure.gateway].every(isUndeclared))
    .sort((a, b) => b.calls - a.calls)
    .slice(0, MUCH_USED_TOOLS_MAX);
  return Promise.all(
    [...Map.groupBy(chosen, ({ server }) => server)].map(async ([server, tools]): Promise<Advice> => {
      const { name, entry } = server.reached;
      const names = tools.map(({ tool }) => nameOf(tool));
      const counts = tools.map(({ tool, calls }) => `${nameOf(tool)} had ${calls.toLocaleString("en")}`);
      return {
        id: `make-direct ${name}`,
        kind: "make-direct",
        title: `Make ${listed(names)} of ${name} direct`,
        evidence: `Of ${plural(all, "call")} in the last ${EVIDENCE_DAYS} days, ${listed(counts)}. A direct tool needs no lookup first.`,
        fixes: [
          await fix(server, `Set ${listed(names)} to direct`, { toolExposure: withRules(entry, names, "direct") }),
        ],
      };
    }),
  );
}

async function unusedDirect(
  { servers, usage, callsOf, fix }: Evidence,
  scopes: Scopes,
  scope: Scope,
): Promise<Advice[]> {
  const advice: Advice[] = [];
  if (callsIn(usage) < UNUSED_MIN_OTHER_CALLS) return advice;
  const changes = await scopes.history(scope.id, { limit: CHANGES_READ_MAX });
  for (const server of servers) {
    if (advice.length === ADVICE_PER_KIND_MAX) break;
    const { name } = server.reached;
    const direct = server.tools.filter(({ exposure }) => exposure.pi === "direct");
    // Newest first: each is a moment before which some of these tools may not have been direct.
    const edits = changes
      .filter((change) => change.server === name)
      .map(({ at, before }) => ({ hour: Math.floor(at.getTime() / HOUR_MS), wasDirect: directIn(before) }))
      .map((edit) => ({ ...edit, callsSince: callsIn(usage.filter(({ hour }) => hour >= edit.hour)) }));
    const chanceOf = (tool: string): number =>
      edits.find(({ wasDirect }) => !wasDirect(tool))?.callsSince ?? callsIn(usage);
    const unused = direct
      .filter((tool) => callsOf(server, tool) === 0)
      .map(nameOf)
      .filter((tool) => chanceOf(tool) >= UNUSED_MIN_OTHER_CALLS);
    const fixes = unused.length > 0 ? await undeclaring(server, unused, direct.map(nameOf), fix) : [];
    if (fixes.length === 0) continue;
    const others = Math.min(...unused.map(chanceOf));
    advice.push({
      id: `unused-direct ${name}`,
      kind: "unused-direct",
      title: `${plural(unused.length, "direct tool")} of ${name} ${unused.length === 1 ? "was" : "were"} never called`,
      evidence: `No call to ${listed(unused)} was traced in the last ${EVIDENCE_DAYS} days, while other tools had ${plural(others, "call")}.`,
      fixes,
    });
  }
  return advice;
}

function directIn(config: ServerConfig | null): (tool: string) => boolean {
  if (!config || config.entry.enabled === false) return () => false;
  const decide = exposureDecider(config.entry);
  return (tool) => decide(tool).exposure === "direct";
}

/** The ways to stop declaring tools that save something. Switching on codemode for one small tool does not. */
async function undeclaring(server: WeighedServer, unused: string[], direct: string[], fix: FixMaker): Promise<Fix[]> {
  const { entry } = server.reached;
  const decide = exposureDecider(entry);
  const hasRule = (tool: string): boolean => decide(tool).rule !== undefined;
  const leaving = new Set(unused);
  const staying = direct.filter((tool) => !leaving.has(tool) && !hasRule(tool));
  // Name whichever tools are fewer: those that stay direct, or those that do not.
  const changesDefault = unused.filter((tool) => !hasRule(tool)).length > staying.length;
  const fixes = await Promise.all(
    (["codemode", "deferred"] as const).map((exposure) => {
      const toolExposure = withRules(entry, changesDefault ? unused.filter(hasRule) : unused, exposure);
      return fix(
        server,
        `Set ${unused.length === 1 ? "it" : "them"} to ${exposure}`,
        changesDefault ? { exposure, toolExposure: withRules({ toolExposure }, staying, "direct") } : { toolExposure },
      );
    }),
  );
  const both = ({ change }: Fix): number => change.pi + change.gateway;
  return fixes
    .filter((one) => both(one) < 0 && Math.max(one.change.pi, one.change.gateway) <= 0)
    .sort((a, b) => both(a) - both(b));
}

function undescribed({ servers, callsOf, fix }: Evidence): Promise<Advice[]> {
  const wanting = servers
    .filter(({ reached }) => !reached.entry.description?.trim())
    .map((server) => ({ server, tools: server.tools.filter(({ exposure }) => isUndeclared(exposure.gateway)) }))
    .filter(({ tools }) => tools.length > 0);
  return Promise.all(
    wanting.slice(0, ADVICE_PER_KIND_MAX).map(async ({ server, tools }): Promise<Advice> => {
      const { name } = server.reached;
      const stated = firstStatement(server.listing?.instructions?.replace(/^#.*/gm, "") ?? "");
      const examples = tools.sort((a, b) => callsOf(server, b) - callsOf(server, a)).slice(0, NAMES_SHOWN_MAX);
      const words = examples.map((tool) => nameOf(tool).replace(/[_-]+/g, " ")).join(", ");
      const fits = stated !== "" && stated.length <= SUGGESTION_MAX_CHARS;
      const description = shorten(oneLine(fits ? stated : `Tools such as ${words}`), SUGGESTION_MAX_CHARS);
      return {
        id: `no-description ${name}`,
        kind: "no-description",
        title: `${name} has no description`,
        evidence: `Its name is all that tells a model when to look for its ${plural(tools.length, "undeclared tool")}.`,
        fixes: [await fix(server, `Describe it as "${description}"`, { description })],
      };
    }),
  );
}

function isUndeclared(exposure: string): boolean {
  return exposure === "codemode" || exposure === "deferred";
}

function listed(names: readonly string[]): string {
  const more = names.length - NAMES_SHOWN_MAX;
  return new Intl.ListFormat("en-GB").format(more > 1 ? [...names.slice(0, NAMES_SHOWN_MAX), `${more} more`] : names);
}
