import { resolve } from "node:path";
import type { Command } from "commander";
import { ask } from "./backend.ts";
import { note, print, scopeParam } from "./terminal.ts";

const IN_PROJECT_FLAG = ["--project <slug>", "in that project, for you alone"] as const;

export function addWorkspaceCommands(program: Command): void {
  const workspace = program.command("workspace").description("give your scripts files and a real shell on the host");
  workspace
    .command("enable")
    .description("give your scripts read, write, edit and bash in a folder; bash is a real shell, not confined to it")
    .argument("<folder>")
    .option(...IN_PROJECT_FLAG)
    .action(async (given, flags) => {
      const { folder } = await ask((api) =>
        api.scopes[":scope"].workspace.$put({ param: scopeParam(flags), json: { folder: resolve(given) } }),
      );
      print(`Your scripts now have read, write, edit and bash in ${folder}.`);
      note(
        `bash is a real shell: it can do all that Toolyard's system user can, outside that folder too. ` +
          `Your keys and signed-in clients for ${flags.project ?? "your own servers"} now have it, except those limited to one server.`,
      );
    });

  workspace
    .command("disable")
    .description("take those tools away, and end their running commands")
    .option(...IN_PROJECT_FLAG)
    .action(async (flags) => {
      const { wasOn } = await ask((api) => api.scopes[":scope"].workspace.$delete({ param: scopeParam(flags) }));
      print(wasOn ? "The workspace tools are off." : "The workspace tools were already off.");
    });
}
