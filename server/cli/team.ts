import type { Command } from "commander";
import { answerOf } from "../model/api-answer.ts";
import { withBackend } from "./backend.ts";
import { print } from "./terminal.ts";

export function addTeamCommands(program: Command): void {
  const project = program.command("project").description("create projects");
  project
    .command("create")
    .description("create a project, which you manage")
    .argument("<slug>")
    .option("--name <name>", "the name that people see")
    .action((slug: string, { name }: { name?: string }) =>
      withBackend(async ({ api }) => {
        const { gatewayUrl } = await answerOf(api.scopes.$post({ json: { slug, name } }));
        print(`Created project ${slug}. Its gateway is ${gatewayUrl}`);
      }),
    );
}
