import { mapValues } from "../../domain/objects.ts";
import type { ScopeView } from "../catalog/scope-view.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { type Exposure, EXPOSURES, readExposure } from "../../domain/exposure.ts";
import { difference, type Draft, type MeteredScope, type Reading, type Tokens, totalOf } from "./meter.ts";
import { declaredTokens } from "./request-model.ts";
import { sum } from "./sum.ts";
import { TOKENIZER } from "./token-counter.ts";
import type { WeighedServer } from "./weighed-server.ts";

/** As it is, and with each value of `exposure`. The `toolExposure` rules stay, as they would in an edit. */
export interface Figures {
  now: Tokens;
  under: Record<Exposure, Tokens>;
}

export interface ToolCost {
  name: string;
  /** At the gateway. */
  exposure: Exposure;
  now: Tokens;
  /** Under the other three exposures a tool costs nothing until it is looked up. */
  direct: Tokens;
}

export interface ServerCost extends Figures {
  name: string;
  exposure: Exposure;
  enabled: boolean;
  /** Null until the server has listed its tools. Its figures leave them out until then. */
  toolCount: number | null;
  tools?: ToolCost[];
}

export interface ScopeCost {
  tokenizer: string;
  total: Figures;
  /** What belongs to no one server: codemode, tool search, the resource tools and saved scripts. */
  shared: Figures;
  servers: ServerCost[];
  /** Servers in use whose tools are not known, each with a sentence that says why. */
  unmeasured: { server: string; reason: string }[];
}

export interface DraftCost {
  tokenizer: string;
  listed: boolean;
  /** What the server adds to the scope, with the shared tools that it alone switches on. */
  adds: Figures;
  saved: Tokens;
  /** The whole scope with the draft. */
  total: Tokens;
  /** The whole scope with the draft and each value of this server's `exposure`. */
  totalUnder: Figures["under"];
  tools: ToolCost[];
}

async function underEach<T>(work: (exposure: Exposure) => Promise<T>): Promise<Record<Exposure, T>> {
  const entries: [Exposure, T][] = [];
  for (const exposure of EXPOSURES) entries.push([exposure, await work(exposure)]);
  return Object.fromEntries(entries) as Record<Exposure, T>;
}

function figuresOf(now: Reading, under: Record<Exposure, Reading>, pick: (reading: Reading) => Tokens): Figures {
  return { now: pick(now), under: mapValues(under, pick) };
}

export async function scopeCost(scope: MeteredScope, view: ScopeView, withTools: boolean): Promise<ScopeCost> {
  const now = await scope.read();
  const under = await underEach(async (exposure) =>
    scope.read(...(await Promise.all(scope.servers.map((server) => scope.drafted(server, { entry: { exposure } }))))),
  );
  return {
    tokenizer: TOKENIZER,
    total: figuresOf(now, under, totalOf),
    shared: figuresOf(now, under, ({ pi, gateway }) => ({
      pi: pi.total - sum([...pi.byServer.values()]),
      gateway: gateway.total - sum([...gateway.byServer.values()]),
    })),
    servers: scope.servers.map((server) => {
      const { name, entry, enabled } = server.reached;
      return {
        name,
        exposure: readExposure(entry.exposure),
        enabled,
        toolCount: server.listing?.tools.length ?? null,
        ...figuresOf(now, under, ({ pi, gateway }) => ({
          pi: pi.byServer.get(name) ?? 0,
          gateway: gateway.byServer.get(name) ?? 0,
        })),
        tools: withTools ? toolCosts(server, now) : undefined,
      };
    }),
    unmeasured: scope.servers
      .filter(
        ({ listing, pi, gateway }) =>
          !listing && [...(pi?.written ?? []), ...(gateway?.exposures ?? [])].some((exposure) => exposure !== "hidden"),
      )
      .map(({ reached: { name } }) => ({ server: name, reason: whyUnlisted(view, name) })),
  };
}

export async function draftCost(scope: MeteredScope, name: string, draft: Draft): Promise<DraftCost> {
  const saved = scope.servers.find(({ reached }) => reached.name === name);
  if (!saved) throw new ToolyardError("not_found", `There is no server called "${name}".`);
  const server = await scope.drafted(saved, draft);
  const readWith = async (more: Draft): Promise<Reading> => scope.read(await scope.drafted(server, more));
  const exposedAs = (exposure: Exposure): Draft =>
    draft.narrowing ? { narrowing: { ...draft.narrowing, exposure } } : { entry: { exposure } };
  const without = totalOf(await readWith({ entry: { enabled: false } }));
  const added = (reading: Reading): Tokens => difference(totalOf(reading), without);
  const now = await scope.read(server);
  const under = await underEach((exposure) => readWith(exposedAs(exposure)));
  return {
    tokenizer: TOKENIZER,
    listed: server.listing !== undefined,
    adds: figuresOf(now, under, added),
    saved: added(await scope.read()),
    total: totalOf(now),
    totalUnder: mapValues(under, totalOf),
    tools: toolCosts(server, now),
  };
}

function toolCosts({ tools }: WeighedServer, reading: Reading): ToolCost[] {
  return tools.map(({ tool, exposure, pi, gateway }) => {
    const direct = {
      pi: declaredTokens(pi, reading.pi.hasScriptNotes),
      gateway: declaredTokens(gateway, reading.gateway.hasScriptNotes),
    };
    const now = {
      pi: exposure.pi === "direct" ? direct.pi : 0,
      gateway: exposure.gateway === "direct" ? direct.gateway : 0,
    };
    return { name: tool.definition.name, exposure: exposure.gateway, now, direct };
  });
}

function whyUnlisted(view: ScopeView, name: string): string {
  const connection = view.server(name)?.connection;
  if (!connection) return `Server "${name}" does not run on this host for you, so its tools are not known here.`;
  return connection.problem?.message ?? `Server "${name}" has not listed its tools yet.`;
}
