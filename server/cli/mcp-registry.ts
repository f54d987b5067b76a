import type { Command } from "commander";
import { answerOf } from "../domain/api-answer.ts";
import { ToolyardError } from "../domain/errors.ts";
import { revealInvisible, visibleJson } from "../domain/invisible.ts";
import { entryFor, type RegistryServer } from "../domain/registry.ts";
import { describeTransport, type ServerEntry } from "../domain/server-entry.ts";
import { ask, withBackend } from "./backend.ts";
import { type AdditionSource, pairs } from "./mcp-entry.ts";
import { serverCommand, serverToChange } from "./project-here.ts";
import { confirms, JSON_FLAG, note, print, printJson, PROJECT_FLAG, scopeParam } from "./terminal.ts";

export function addRegistryCommands(mcp: Command): void {
  mcp
    .command("find")
    .description("search the MCP registry; the first word must be in the server's name")
    .argument("<query...>")
    .option("--cursor <cursor>", "go on where an earlier search ended")
    .option(...PROJECT_FLAG)
    .option(...JSON_FLAG)
    .action(async (words, { cursor, json, ...flags }) => {
      const query = { query: words.join(" "), cursor };
      const found = await ask((api) => api.scopes[":scope"].registry.$get({ param: scopeParam(flags), query }));
      if (json) return printJson(found);
      for (const server of found.servers) print(linesOf(server).join("\n  "));
      const [first] = found.servers;
      note(first ? `To add one: toolyard mcp add ${first.shortName} --registry ${first.name}` : "No server matches.");
      if (found.nextCursor) note(`There are more. To see them, add: --cursor ${visibleJson(found.nextCursor)}`);
    });

  serverCommand(mcp, "update", "move a server that came from the registry to its latest version")
    .option("-y, --yes", "do not ask")
    .action((name, flags) =>
      withBackend(async ({ api }) => {
        const param = await serverToChange(api, name, flags);
        const server = api.scopes[":scope"].servers[":name"];
        const { version, latest, notes, patch } = await answerOf(server.update.$get({ param }));
        print(
          latest === version
            ? `${version} is the latest version.`
            : `It has version ${version}. The latest is ${latest}.`,
        );
        for (const each of notes) print(revealInvisible(each));
        if (!patch) return;
        const { entry } = await answerOf(server.$get({ param }));
        const shown = (changes: object): string =>
          revealInvisible(describeTransport({ ...(entry as ServerEntry), ...changes }));
        print(`- ${shown({})}\n+ ${shown(patch.entry)}`);
        await confirmed(flags, "Update it?");
        await answerOf(server.$patch({ param, json: patch }));
        print(`Updated "${name}". To review the tools that changed: toolyard mcp pin ${name}`);
      }),
    );
}

/** Shows what would be added, and resolves once the person has agreed to it. */
export const registryAddition: AdditionSource = async (api, param, { registry: name = "", via, set, yes }, flagged) => {
  const server = await answerOf(api.scopes[":scope"].registry.server.$get({ param, query: { name } }));
  const way = server.ways.find(({ kind }) => kind === (via ?? kind));
  const refusal = (...lines: string[]): Error => new ToolyardError("invalid_input", revealInvisible(lines.join("\n")));
  if (!way) throw refusal(`It cannot be added${via ? ` through ${via}` : ""}.`, ...linesOf(server), ...server.unusable);
  const given = pairs("--set", set);
  const { entry, secrets, missing } = entryFor(way, given);
  const stray = Object.keys(given).find((key) => !way.questions.some((question) => question.key === key));
  if (stray !== undefined || missing.length > 0)
    throw refusal(
      stray === undefined
        ? `It needs ${missing.join(", ")}. It takes these:`
        : `It has no setting ${stray}. It takes these:`,
      ...way.questions.map(({ key, description = "" }) => `  --set ${key}=VALUE  ${description}`),
    );
  for (const { key, choices = [] } of way.questions)
    if (given[key] && choices.length > 0 && !choices.includes(given[key]))
      throw refusal(`${key} takes one of these: ${choices.join(", ")}`);
  print(`${linesOf(server).join("\n  ")}\n${visibleJson(entry)}`);
  await confirmed({ yes }, "Add it?");
  const fromRegistry = { name: server.name, version: server.version, kind: way.kind, target: way.target };
  const toStore = way.questions.flatMap(({ secret, isRequired }) =>
    secret && isRequired && !secrets[secret] ? secret : [],
  );
  return {
    entry: { ...entry, description: server.description || undefined, ...flagged },
    secrets,
    options: { pinned: true, fromRegistry },
    nextSteps: (name, project) => [
      ...toStore.map((secret) => `Store its secret with: toolyard secret set ${secret}`),
      `It is pinned. To start it and accept its tools: toolyard mcp pin ${name}${project}`,
    ],
  };
};

function linesOf({ name, version, description, repository, deprecation, ways }: RegistryServer): string[] {
  return [
    `${name} ${version} (${[...new Set(ways.map(({ kind }) => kind))].join(", ") || "no package that Toolyard runs"})`,
    description,
    repository ?? "It names no repository.",
    deprecation === undefined ? "" : `Deprecated. ${deprecation}`.trim(),
  ].filter(Boolean);
}

async function confirmed({ yes }: { yes?: boolean }, question: string): Promise<void> {
  if (!yes && !(process.stdin.isTTY && (await confirms(question))))
    throw new ToolyardError(
      "cancelled",
      `Nothing was changed.${process.stdin.isTTY ? "" : " To agree to this, add --yes."}`,
    );
}
