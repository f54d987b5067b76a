import { type Command, Option } from "commander";
import { asToolyardError, ToolyardError } from "../domain/errors.ts";
import { PROJECT_ROLES } from "../domain/people.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import { ask } from "./backend.ts";
import { JSON_FLAG, note, print, printJson, printTable, scopeParam } from "./terminal.ts";

export function addTeamCommands(program: Command): void {
  addUserCommands(program.command("user").description("invite, list and remove people"));
  addProjectCommands(program.command("project").description("create projects and choose their members"));
}

const roleOption = new Option("--role <role>", "their role in the project").choices(PROJECT_ROLES).default("viewer");

function personParam(email: string): { person: string } {
  return { person: encodeURIComponent(email) };
}

function printInvitation(email: string, { url, expiresAt }: { url: string; expiresAt: string }): void {
  print(url);
  note(`Send this link to ${email} yourself. It works once, until ${new Date(expiresAt).toLocaleString()}.`);
}

function addUserCommands(user: Command): void {
  user
    .command("add")
    .description("add a person, and print their invitation link alone on standard output")
    .argument("<email>")
    .option("--name <name>", "the name that people see")
    .option("--admin", "let them manage the team and run programs on the host")
    .option("--project <slug>", "also make them a member of a project")
    .addOption(roleOption)
    .action(async (email, { name, admin, project, role }, command) => {
      if (project === undefined && command.getOptionValueSource("role") === "cli")
        throw new ToolyardError("invalid_input", "--role is a role in a project, so it needs --project.");
      const json = { email, name, project, role: admin ? "admin" : "member", projectRole: role } as const;
      printInvitation(email, await ask((api) => api.people.$post({ json })));
    });

  user
    .command("list")
    .description("list people")
    .option(...JSON_FLAG)
    .action(async (flags) => {
      const { people } = await ask((api) => api.people.$get());
      if (flags.json) return printJson({ people });
      const rows = people.map(({ email, name, role, joined, projects }) => [
        email ?? "-",
        name,
        role,
        joined ? "joined" : "invited",
        projects.map(({ slug, role }) => `${slug} (${role})`).join(", "),
      ]);
      printTable([["EMAIL", "NAME", "ROLE", "STATE", "PROJECTS"], ...rows]);
    });

  user
    .command("remove")
    .description("remove a person at once, with their own servers, secrets and keys")
    .argument("<email>")
    .action(async (email) => {
      await ask((api) => api.people[":person"].$delete({ param: personParam(email) }));
      print(`Removed ${email}.`);
    });

  user
    .command("reset")
    .description("print a link that lets a person choose a new password, and revoke their keys and machines")
    .argument("<email>")
    .action(async (email) =>
      printInvitation(email, await ask((api) => api.people[":person"].link.$post({ param: personParam(email) }))),
    );
}

function addProjectCommands(project: Command): void {
  project
    .command("create")
    .description("create a project, which you manage")
    .argument("<slug>")
    .option("--name <name>", "the name that people see")
    .action(async (slug, { name }) => {
      const { gatewayUrl } = await ask((api) => api.scopes.$post({ json: { slug, name } }));
      print(`Created project ${slug}. Its gateway is ${gatewayUrl}`);
    });

  project
    .command("list")
    .description("list your projects")
    .option(...JSON_FLAG)
    .action(async (flags) => {
      const projects = (await ask((api) => api.scopes.$get())).scopes.filter(({ slug }) => slug !== OWN_SCOPE);
      if (flags.json) return printJson({ projects });
      if (projects.length === 0) return print("No projects yet. Create one with: toolyard project create SLUG");
      const rows = projects.map(({ slug, name, role = "", serverCount, gatewayUrl }) => [
        slug,
        name,
        role,
        String(serverCount),
        gatewayUrl,
      ]);
      printTable([["SLUG", "NAME", "YOUR ROLE", "SERVERS", "GATEWAY"], ...rows]);
    });

  project
    .command("add-member")
    .description("add a person to a project, or change their role")
    .argument("<slug>")
    .argument("<email>")
    .addOption(roleOption)
    .action(async (slug, email, { role }, command) => {
      const param = { ...scopeParam({ project: slug }), ...personParam(email) };
      // The default role is for a newcomer only.
      const json = { role, isNew: command.getOptionValueSource("role") !== "cli" };
      try {
        await ask((api) => api.scopes[":scope"].members[":person"].$put({ param, json }));
        print(`${email} is now ${role === "editor" ? "an" : "a"} ${role} of ${slug}.`);
      } catch (error) {
        if (!json.isNew || asToolyardError(error).code !== "conflict") throw error;
        print(`${email} is in ${slug} already. To change their role, give --role.`);
      }
    });

  project
    .command("remove-member")
    .description("take a person out of a project, and revoke their keys for it")
    .argument("<slug>")
    .argument("<email>")
    .action(async (slug, email) => {
      const param = { ...scopeParam({ project: slug }), ...personParam(email) };
      await ask((api) => api.scopes[":scope"].members[":person"].$delete({ param }));
      print(`Removed ${email} from ${slug}.`);
    });
}
