import { join } from "node:path";
import { AUTH_FILE_NAME } from "../../pi/auth-file.ts";
import { ToolyardError } from "../../../domain/errors.ts";
import { OWN_SCOPE } from "../../../domain/scope.ts";
import type { Settings } from "../../../domain/settings.ts";
import type { WantedOutput } from "../file-plan.ts";
import { type AccessToken, type Handed, type Machine, syncAuth } from "../link-keys.ts";
import { ownFileIn, projectFileIn } from "../project-folder.ts";
import { type LaptopLink, syncFile } from "./laptop-file.ts";
import { type LaptopState, withState } from "./laptop-home.ts";
import { type FileOutcome, outcomeOf, type SyncOptions } from "./laptop-sides.ts";
import type { MembersFile } from "./team-file.ts";

/** The team's server, as a round sees it. Nothing that is read on this machine goes there. */
export interface TeamServer {
  url: string;
  keys: Pick<Machine, "list" | "create" | "revoke">;
  fileOf(scope: string): Promise<MembersFile>;
}

export interface RoundOutcome {
  /** The last is mcp-auth.json, when there is something to say about it. */
  files: FileOutcome[];
  /** When the first of Pi's access tokens runs out. */
  expiresAt: number;
}

/** These say nothing about one file, and must not cost it its tokens. */
const ENDS_ROUND = new Set(["unauthenticated", "server_down", "internal", "timed_out"]);

export function linksOf({ agentDir }: Settings, { ownUnlinked, folders }: LaptopState): LaptopLink[] {
  return [
    ...(ownUnlinked ? [] : [{ scope: OWN_SCOPE, file: ownFileIn(agentDir) }]),
    ...Object.entries(folders).map(([folder, scope]) => ({ scope, folder, file: projectFileIn(folder) })),
  ];
}

/** Brings each of this machine's files into step. One that fails does not hold up the others. */
export function runLaptopRound(settings: Settings, server: TeamServer, options: SyncOptions): Promise<RoundOutcome> {
  return withState(settings.home, server.url, async (state, store) => {
    const [{ agentDir }, { check }] = [settings, options];
    const save = async (): Promise<void> => (check ? undefined : store());
    const round = { ...options, settings, state, save };
    const files: FileOutcome[] = [];
    const credentials: (AccessToken | WantedOutput)[] = [];
    const unknown = new Set(options.choose?.keys());
    for (const link of linksOf(settings, state)) {
      try {
        for (const [name] of state.files[link.file]?.agreed ?? []) unknown.delete(name);
        const served = await server.fileOf(link.scope);
        for (const [name] of served.entries) unknown.delete(name);
        const { outcome, current } = await syncFile(round, link, served);
        credentials.push(...[...served.tokens, ...served.outputs].filter(({ name }) => current.has(name)));
        files.push(outcome);
      } catch (error) {
        files.push(failed(link.file, error));
      }
    }
    for (const name of unknown) files[0]?.problems.push(`--choose names "${name}", which is in no linked file.`);
    const file = join(agentDir, AUTH_FILE_NAME);
    const { handed = [], elsewhere = [] } = Object.groupBy(state.handed, (it) =>
      it.agentDir === agentDir ? "handed" : "elsewhere",
    );
    const note = (mine: Handed[]): Promise<void> => {
      state.handed = [...elsewhere, ...mine.map((it) => ({ ...it, agentDir }))];
      return save();
    };
    const auth = await syncAuth({ ...server.keys, agentDir, check, handed, save: note }, credentials).then(
      ({ isBehind, notices }) =>
        outcomeOf(file, { written: isBehind && !check, inStep: !(isBehind && check), notices }),
      (error: unknown) => failed(file, error),
    );
    if (credentials.length > 0 || auth.written || !auth.inStep) files.push(auth);
    await save();
    return { files, expiresAt: Math.min(...credentials.map((it) => ("token" in it && it.expiresAt) || Infinity)) };
  });
}

function failed(file: string, error: unknown): FileOutcome {
  if (!(error instanceof ToolyardError) || ENDS_ROUND.has(error.code)) throw error;
  return outcomeOf(file, { problems: [error.message] });
}
