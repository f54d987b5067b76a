import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { FileCondition, LinkReport } from "../agents/sync/link-report.ts";
import type { ShownDifference } from "../agents/sync/shown-difference.ts";
import { answerOf } from "../domain/api-answer.ts";
import { conflictText } from "../domain/conflicts.ts";
import { ToolyardError } from "../domain/errors.ts";
import { revealInvisible } from "../domain/invisible.ts";
import type { Choice, Choices } from "../domain/merge.ts";
import { ENDS, PI_RUNS_THE_FILE } from "../domain/proposals.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import { activeLogin, type ApiClient, withBackend } from "./backend.ts";
import type { LinkFlags } from "./laptop-links.ts";
import type { SyncFlags } from "./laptop-sync.ts";
import { projectHere } from "./project-here.ts";
import { indented, JSON_FLAG, note, print, printJson, PROJECT_FLAG, scopeParam } from "./terminal.ts";

const AGENT_FLAG = ["--agent", "your own servers and Pi's agent folder, in place of a project folder"] as const;

const CONDITIONS: Record<FileCondition, string> = {
  "in-step": "in step",
  "not-written": "not written yet",
  "needs-review": "needs review",
  missing: "missing",
  unreadable: "cannot be read",
  unwritable: "cannot be written",
};

const SIDES = new Map<string, Choice>([
  ["toolyard", "ours"],
  ["file", "theirs"],
  ["both", "both"],
]);

export function addLinkCommands(program: Command): void {
  program
    .command("link")
    .description("keep a folder's .pi/mcp.json in step with a project")
    .argument("[folder]", "the default is this folder")
    .option("--project <slug>", "the project; the default is a new one, named after the folder")
    .addOption(new Option(...AGENT_FLAG).conflicts("project"))
    .addOption(
      new Option("--mode <mode>", "an entry per server, or one for the gateway").choices(["native", "gateway"]),
    )
    .action(async (folder: string | undefined, flags: LinkFlags) => {
      const { project, agent, mode } = flags;
      if (agent && folder) throw new ToolyardError("invalid_input", "Give a folder or --agent, not both.");
      const login = activeLogin();
      if (login) {
        const link = await (await import("./laptop-links.ts")).linkOnLaptop(login, folder, flags);
        return print(`${linkedText(link)} Write it with: toolyard sync`);
      }
      return withBackend(async ({ api }) => {
        let link = await answerOf(
          agent ? api.links.agent.$post() : api.links.$post({ json: { folder: resolve(folder ?? "."), project } }),
        );
        if (mode)
          link = await answerOf(api.scopes[":scope"].link.$patch({ param: { scope: link.scope }, json: { mode } }));
        print(linkedText(link));
        if (mode === "gateway")
          note(
            "Pi can now reach these servers only while Toolyard runs. Pi's permission extensions see each script, but not the tool calls in it.",
          );
        tell(link);
      });
    });

  program
    .command("unlink")
    .description("stop following a file, and put back the servers that go through Toolyard")
    .argument("[folder]", "the default is this folder")
    .option(...PROJECT_FLAG)
    .addOption(new Option(...AGENT_FLAG).conflicts("project"))
    .action(async (folder: string | undefined, flags: LinkFlags) => {
      const login = activeLogin();
      if (login) return (await import("./laptop-links.ts")).unlinkOnLaptop(login, folder, flags);
      return withBackend(async ({ api }) => {
        const project = flags.agent ? OWN_SCOPE : (flags.project ?? (await projectHere(api, folder)));
        if (project === undefined)
          throw new ToolyardError(
            "not_found",
            `${resolve(folder ?? ".")} is not linked. List the linked files with: toolyard sync --check`,
          );
        const { file } = await answerOf(api.scopes[":scope"].link.$delete({ param: scopeParam({ project }) }));
        print(`Unlinked ${file}. The file and Toolyard each keep their servers.`);
      });
    });

  program
    .command("sync")
    .description("bring the linked files into step")
    .option("--check", "fail unless every file is in step")
    .addOption(new Option("--rewrite", "write a lost or broken file again, from Toolyard").conflicts("check"))
    .addOption(
      new Option("--yes", "after login: accept the commands and destinations that it shows").conflicts("check"),
    )
    .addOption(
      new Option("--choose <choice...>", "after login: settle conflicts, such as crm:entry.timeout=file")
        .argParser(withChoice)
        .conflicts(["check", "rewrite", "watch"]),
    )
    .addOption(
      new Option("--watch", "after login: keep following the server").conflicts(["check", "yes", "rewrite", "json"]),
    )
    .option("--project <slug>", "with --check: compare this folder's file with that project, linked or not")
    .option(...JSON_FLAG)
    .action(sync);

  const review = program.command("review").description("see and settle conflicts, and what a project's file proposes");
  review
    .command("list", { isDefault: true })
    .description("show each one whole, with its id")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action((flags: LinkFlags & { json?: boolean }) =>
      withBackend(async ({ api }) => {
        const waiting = await waitingIn(api, flags);
        if (flags.json) return printJson({ waiting });
        if (waiting.length === 0) return print("No change is waiting for review.");
        for (const difference of waiting) print(revealInvisible(describe(difference)));
        print(PI_RUNS_THE_FILE);
        print(
          "Take the file's version with: toolyard review accept <id>\nKeep Toolyard's with: toolyard review reject <id>",
        );
        if (waiting.some(({ conflicts }) => conflicts.length > 0))
          print("Choose for each key with: toolyard review choose <id> <key>=file|toolyard|both ...");
      }),
    );
  for (const [verb, keep, description] of [
    ["accept", "file", "take the file's version"],
    ["reject", "toolyard", "keep Toolyard's version, and write it to the file"],
  ] as const) {
    review
      .command(verb)
      .description(description)
      .argument("<id...>")
      .option(...PROJECT_FLAG)
      .action((ids: string[], flags: LinkFlags) => withBackend(({ api }) => settle(api, flags, ids, keep)));
  }
  review
    .command("choose")
    .description("settle a conflict key by key")
    .argument("<id>")
    .argument("<choice...>", "such as entry.timeout=file; the sides are file, toolyard and, where it is offered, both")
    .option(...PROJECT_FLAG)
    .action((id: string, words: string[], flags: LinkFlags) => withBackend(({ api }) => choose(api, flags, id, words)));
}

async function sync(flags: SyncFlags): Promise<void> {
  if (flags.project !== undefined) {
    if (!flags.check)
      throw new ToolyardError(
        "invalid_input",
        "Use --project together with --check. To link a folder, run: toolyard link",
      );
    return withBackend(async ({ api }) => (await import("./laptop-sync.ts")).checkFolder(api, flags));
  }
  const login = activeLogin();
  if (login) return (await import("./laptop-sync.ts")).syncLaptop(login, flags);
  if (flags.choose)
    throw new ToolyardError(
      "invalid_input",
      "--choose is for a machine that is signed in to a team. Here, run: toolyard review",
    );
  if (flags.watch)
    throw new ToolyardError(
      "invalid_input",
      "--watch follows a team's server, after: toolyard login <url>. On the host, toolyard serve follows the files.",
    );
  return withBackend(({ api }) => syncLocalLinks(api, flags));
}

/** `toolyard sync` for the files on the host. */
async function syncLocalLinks(api: ApiClient, { check, rewrite, json }: SyncFlags): Promise<void> {
  const { links } = await answerOf(api.links.sync.$post({ json: { check } }));
  for (const [index, { scope, canRewrite }] of links.entries())
    if (rewrite && canRewrite)
      links[index] = await answerOf(api.scopes[":scope"].link.write.$post({ param: { scope }, json: { rewrite } }));
  if (links.some(({ condition, problems }) => (check ? condition !== "in-step" : problems.length > 0)))
    process.exitCode = 1;
  if (json) return printJson({ links });
  if (links.length === 0) print("No file is linked. Link a folder with: toolyard link");
  for (const link of links) {
    print(`${link.file}: ${CONDITIONS[link.condition]}`);
    tell(link);
  }
}

function linkedText({ file, scope }: { file: string; scope: string }): string {
  return `${file} is linked to ${scope === OWN_SCOPE ? "your own servers" : `the project ${scope}`}.`;
}

function tell({ problems, notices }: Pick<LinkReport, "problems" | "notices">): void {
  for (const sentence of [...problems, ...notices]) note(indented(sentence));
}

type Waiting = ShownDifference & { scope: string; path: string };

async function waitingIn(api: ApiClient, { project }: LinkFlags): Promise<Waiting[]> {
  const slugs = project ? [project] : (await answerOf(api.links.$get())).links.map(({ scope }) => scope);
  const waiting: Waiting[] = [];
  for (const scope of slugs) {
    const { link } = await answerOf(api.scopes[":scope"].link.$get({ param: scopeParam({ project: scope }) }));
    if (link) waiting.push(...link.differences.map((difference) => ({ ...difference, scope, path: link.file })));
  }
  return waiting;
}

function describe({ id, server, from, kind, ends, path, toolyard, file, fields, conflicts }: Waiting): string {
  const side = (label: string, entry: object | null): string =>
    `${label}: ${entry ? JSON.stringify(entry, null, 2) : "no such server"}`;
  const body = [
    from !== server && `Renamed from "${from}"`,
    ends && ENDS[ends],
    toolyard && file && fields.length > 0 && `Differs in: ${fields.join(", ")}`,
    side("In Toolyard", toolyard),
    side("In the file", file),
    ...conflicts.map((it) => it.kind !== "server" && `Conflict in ${conflictText(it, "in Toolyard", "in the file")}`),
  ];
  return `${id}  ${kind} for "${server}" in ${path}\n${indented(body.filter(Boolean).join("\n"))}\n`;
}

async function requireWaiting(api: ApiClient, flags: LinkFlags, ids: string[]): Promise<Waiting[]> {
  const chosen = (await waitingIn(api, flags)).filter(({ id }) => ids.includes(id));
  const unknown = ids.find((id) => !chosen.some((difference) => difference.id === id));
  if (unknown)
    throw new ToolyardError(
      "conflict",
      `${unknown} is not waiting, or has changed since. Look again with: toolyard review`,
    );
  return chosen;
}

async function settle(api: ApiClient, flags: LinkFlags, ids: string[], keep: "file" | "toolyard"): Promise<void> {
  for (const [scope, group] of Map.groupBy(await requireWaiting(api, flags, ids), (difference) => difference.scope)) {
    const json = { ids: group.map(({ id }) => id), keep };
    const link = await answerOf(api.scopes[":scope"].link.settle.$post({ param: { scope }, json }));
    for (const { server } of group)
      print(`Kept ${keep === "file" ? "the file's" : "Toolyard's"} version of "${server}".`);
    tell(link);
  }
}

function choiceIn(word: string): [key: string, side: Choice] {
  const [, key = "", side = ""] = /^(.+)=(\w+)$/s.exec(word) ?? [];
  const choice = SIDES.get(side);
  if (choice) return [key, choice];
  throw new ToolyardError("invalid_input", `End "${word}" with one of =file, =toolyard and =both.`);
}

function withChoice(word: string, earlier = new Map<string, Choices>()): Map<string, Choices> {
  const [where, side] = choiceIn(word);
  const [, server, key] = /^([^:]+):(.+)$/s.exec(where) ?? [];
  if (!server || !key) throw new ToolyardError("invalid_input", `Start "${word}" with the server's name and a colon.`);
  return earlier.set(server, { ...earlier.get(server), [key]: side });
}

async function choose(api: ApiClient, flags: LinkFlags, id: string, words: string[]): Promise<void> {
  const choices = words.map(choiceIn);
  const [{ scope, server, conflicts }] = (await requireWaiting(api, flags, [id])) as [Waiting];
  if (conflicts.length === 0) throw new ToolyardError("invalid_input", `${id} has no conflict. Accept or reject it.`);
  const json = { ids: [id], choices: Object.fromEntries(choices) };
  const link = await answerOf(api.scopes[":scope"].link.settle.$post({ param: { scope }, json }));
  print(`Merged both versions of "${server}" as you chose.`);
  tell(link);
}
