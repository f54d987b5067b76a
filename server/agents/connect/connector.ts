import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import type { TeamParts } from "../../team/assemble-team.ts";
import { type AgentId, agentOf, AGENTS } from "../agents.ts";
import { folderVariables, Machine } from "../kit/machine.ts";
import { stdioProgram } from "../kit/program.ts";
import { readLogin } from "../sync/laptop/laptop-home.ts";
import type { Links } from "../sync/links.ts";
import { type AgentRecord, CONNECTED_AGENTS, digestOf } from "./agent-record.ts";
import { type AgentSetup, isInstalled, readSetup } from "./agent-setup.ts";
import { type AgentStatus, statusOfPlan } from "./agent-status.ts";
import {
  type AgentChange,
  type ConnectPlan,
  describePlan,
  editedFiles,
  NO_CHANGE,
  planConnect,
} from "./connect-plan.ts";
import { shownChange, undoingChanges, withUndo, writeChange } from "./file-change.ts";
import { HeldServers, type HeldServersParts } from "./held-servers.ts";

export interface ConnectorParts extends HeldServersParts, TeamParts<"settings" | "store"> {
  links: Links;
}

export const agentRequest = z.strictObject({
  /** Only say what would be done. Nothing is saved, written or started. */
  dryRun: z.boolean().optional(),
  allowScripts: z.boolean().optional(),
  /** The `seen` of a dry run. */
  seen: z.string().optional(),
  /** The caller's variables that say where agents keep their files. */
  places: z.record(z.string(), z.string()).optional(),
});
type AgentRequest = z.infer<typeof agentRequest>;

/** One request's view of the agents. */
interface Round {
  held: HeldServers;
  records: Map<string, AgentRecord>;
  request: AgentRequest;
  setups: Map<AgentId, AgentSetup>;
}

function assertSeen({ seen }: AgentRequest, now: string): void {
  if (seen !== undefined && seen !== now)
    throw new ToolyardError(
      "conflict",
      "The agent's settings have changed since you saw this. Nothing was written: look again.",
    );
}

/** Puts the agents of this machine behind Toolyard, and takes them out again. Callers are the owner. */
export class Connector {
  readonly #parts: ConnectorParts;
  readonly #records: Documents<typeof CONNECTED_AGENTS>;

  constructor(parts: ConnectorParts) {
    this.#parts = parts;
    this.#records = parts.store.documents(CONNECTED_AGENTS);
  }

  async list(caller: Caller, request: AgentRequest): Promise<AgentStatus[]> {
    const { links, settings } = this.#parts;
    const round = await this.#round(caller, request);
    return AGENTS.map((agent) => {
      const { id, label, config } = agent;
      const record = round.records.get(id);
      const machine = this.#machine(round, id);
      const link = config ? undefined : links.get(caller.person.id);
      const status: AgentStatus = {
        ...{ id, label, file: link?.path ?? agent.files(machine)[0] ?? "", native: [], faults: [] },
        state: record || link ? "connected" : isInstalled(agent, machine) ? "available" : "absent",
        canAllowScripts: config?.scriptPermission !== undefined,
        allowsScripts: false,
        moved: record?.taken.flatMap(({ name, failure }) => (failure ? [] : name)) ?? [],
      };
      if (!config || status.state === "absent") return status;
      try {
        return { ...status, ...statusOfPlan(this.#plan(round, id), record, stdioProgram(settings)) };
      } catch (error) {
        if (!(error instanceof ToolyardError)) throw error;
        return { ...status, faults: [{ kind: "blocked", message: error.message }] };
      }
    });
  }

  /** Connecting an agent that is connected mends whatever has come apart since. */
  connect(caller: Caller, id: AgentId, request: AgentRequest): Promise<AgentChange> {
    return this.#parts.store.withLock("agents", async () => {
      const { label, config } = agentOf(id);
      if (!config) {
        if (readLogin(this.#parts.settings.home))
          return { ...NO_CHANGE, notes: [`${label} needs no entry: toolyard sync writes its files.`] };
        if (!request.dryRun) await this.#parts.links.linkOwnFile();
        return { ...NO_CHANGE, notes: [`${label} needs no entry: its file is linked, and follows your servers.`] };
      }
      await this.#parts.links.sync(caller.person.id);
      const round = await this.#round(caller, request);
      const { held, records } = round;
      const first = this.#allowedPlan(round, id);
      const shown = describePlan(first);
      // A file that cannot be edited is refused before anything is saved.
      const planned = editedFiles(first);
      assertSeen(request, shown.seen);
      if (request.dryRun) return { ...shown, files: planned.map(shownChange) };

      await held.save(first);
      const failures = await held.failures(first.moves.map(({ as }) => as));
      // Trying them took time, in which the files may have changed, and has shown what their tools are called.
      const replan = (): ConnectPlan => this.#allowedPlan({ ...round, setups: new Map() }, id);
      const second = replan();
      await held.save({ ...second, moves: [], secrets: new Map() });
      const last = second.tightened.length > 0 ? replan() : second;
      const tried = last.moves.filter(
        ({ server, as, added }) =>
          !added && first.moves.some((it) => it.as === as && isDeepStrictEqual(it.server.raw, server.raw)),
      );
      const moves = tried.filter(({ as }) => !failures.has(as));
      const waiting = tried.flatMap(({ server: { name }, as }) =>
        failures.has(as) ? { name, reason: failures.get(as) ?? "" } : [],
      );
      const changes = editedFiles({ ...last, moves });

      const before = records.get(id);
      let files = before?.files ?? {};
      const isAmong = (list: typeof moves, name: string): boolean => list.some(({ server }) => server.name === name);
      const record = {
        places: folderVariables(last.setup.machine.environment),
        taken: [
          ...(before?.taken ?? []).filter(({ name }) => !isAmong(tried, name)),
          ...tried.map(({ server: { name, raw }, as }) => ({
            name,
            digest: digestOf(raw),
            identity: held.identityOf(as),
            failure: failures.get(as),
          })),
        ],
      };
      if (changes.length === 0) await this.#records.put(id, { ...record, files });
      for (const [index, change] of changes.entries()) {
        const undoable = withUndo(files, change.file, change);
        // Noted first, so that no crash loses an entry that was cut out.
        await this.#records.put(id, { ...record, files: undoable });
        await writeChange(change).catch(async (error: unknown) => {
          const kept = index > 0 ? { ...record, files } : before;
          await (kept ? this.#records.put(id, kept) : this.#records.delete(id));
          throw error;
        });
        files = undoable;
      }
      return {
        ...shown,
        files: changes.map(shownChange),
        moves: shown.moves.filter(({ name }) => isAmong(moves, name)),
        stays: [...last.stays, ...waiting],
        rules: [...shown.rules, ...describePlan({ ...second, moves: [] }).rules],
      };
    });
  }

  /** Toolyard keeps its servers, rules and secrets, since other agents may use them by now. */
  disconnect(caller: Caller, id: AgentId, request: AgentRequest): Promise<AgentChange> {
    const { store, links, scopes } = this.#parts;
    return store.withLock("agents", async () => {
      const { label, config } = agentOf(id);
      const record = await this.#records.get(id);
      if (!(config ? record : links.get(caller.person.id)))
        throw new ToolyardError("not_found", `${label} is not connected.`);
      const changes = record ? undoingChanges(record) : [];
      const seen = digestOf(record?.files ?? {});
      assertSeen(request, seen);
      const notes = [config ? "Toolyard keeps its servers." : "The file and Toolyard each keep their servers."];
      const shown = { ...NO_CHANGE, seen, files: changes.map(shownChange), notes };
      if (request.dryRun) return shown;
      for (const change of changes) await writeChange(change);
      await (config ? this.#records.delete(id) : links.unlink(scopes.own(caller.person)));
      return shown;
    });
  }

  async #round(caller: Caller, request: AgentRequest): Promise<Round> {
    return {
      held: new HeldServers(this.#parts, caller),
      records: await this.#records.all(),
      request,
      setups: new Map(),
    };
  }

  /** A connected agent stays where it was found, whichever terminal or page asks. */
  #machine({ records, request }: Round, id: AgentId): Machine {
    return new Machine(records.get(id)?.places ?? folderVariables(request.places ?? this.#parts.settings.environment));
  }

  #setup(round: Round, id: AgentId): AgentSetup {
    const setup = round.setups.get(id) ?? readSetup(agentOf(id), this.#machine(round, id), round.held.folders);
    round.setups.set(id, setup);
    return setup;
  }

  #plan(round: Round, id: AgentId): ConnectPlan {
    const { settings } = this.#parts;
    const { held, records, request } = round;
    const others = (): AgentSetup[] =>
      AGENTS.filter((other) => other.id !== id && records.has(other.id)).map((other) => this.#setup(round, other.id));
    return planConnect(
      this.#setup(round, id),
      { ...held.holdings(records), others, team: readLogin(settings.home)?.url },
      {
        program: stdioProgram(settings),
        secretVariables: [
          ...(settings.secret ? ["TOOLYARD_SECRET"] : []),
          ...(settings.databaseUrl ? ["TOOLYARD_DATABASE_URL"] : []),
        ],
        allowsScripts: request.allowScripts === true,
      },
    );
  }

  #allowedPlan(round: Round, id: AgentId): ConnectPlan {
    const plan = this.#plan(round, id);
    if (plan.obstacles.length === 0) return plan;
    throw new ToolyardError("conflict", `${agentOf(id).label} cannot be connected yet. ${plan.obstacles.join(" ")}`);
  }
}
