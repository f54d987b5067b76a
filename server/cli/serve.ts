import { type Command, Option } from "commander";
import { answerOf } from "../domain/api-answer.ts";
import { waitingNotice } from "../domain/approvals.ts";
import { DEFAULT_HOST, DEFAULT_PORT } from "../domain/settings.ts";
import { activeLogin, withBackend } from "./backend.ts";
import { takeHome } from "../host/home-claim.ts";
import { readSettings } from "../host/read-settings.ts";
import { runUntilStopped } from "./long-running.ts";
import { note, portNumber, print } from "./terminal.ts";

export function addServeCommands(program: Command): void {
  program
    .command("serve")
    .description("run the panel and the gateway in the foreground")
    .option("--port <port>", `the port to listen on (default: that of last time, at first ${DEFAULT_PORT})`, portNumber)
    .option("--host <address>", "the address to listen on", DEFAULT_HOST)
    .addOption(new Option("--dev", "compile the pages as they change").hideHelp())
    .addOption(new Option("--service", "print no sign-in link, since the output is a log").hideHelp())
    .addOption(new Option("--temporary", "serve only while toolyard stdio needs it").hideHelp())
    .action(async ({ temporary, ...flags }) =>
      temporary ? (await import("./temporary-host.ts")).serveTemporarily() : serve(flags),
    );

  program
    .command("open")
    .description("open a one-time link that signs you in as the owner")
    .option("--print", "print the link alone, and open nothing")
    .action(openPanel);

  program
    .command("stdio")
    .description("serve the gateway on standard input and output, for clients that only start programs")
    .option("--project <slug>", "a project, in place of the one that is linked here; me for none")
    .option("--server <name>", "one server, under its own tool names")
    .action(async (flags) => (await import("./stdio.ts")).serveStdio(flags));
}

async function openPanel(flags: { print?: boolean }): Promise<void> {
  // On a machine that is signed in to a team's server, people sign in there as themselves.
  const teamUrl = activeLogin()?.url;
  const { url, isRunning } = teamUrl
    ? { url: teamUrl, isRunning: true }
    : await withBackend(async ({ api, isRunning }) => ({
        ...(await answerOf(api["sign-in-links"].$post())),
        isRunning,
      }));
  print(url);
  if (!isRunning) return note("Toolyard is not running. Start it with: toolyard");
  if (flags.print) return;
  const { default: open } = await import("open");
  await open(url).catch(() => note("No browser could be opened. Open the link yourself."));
}

interface ServeFlags {
  port?: number;
  host: string;
  dev?: boolean;
  service?: boolean;
}

async function serve({ dev, service, ...address }: ServeFlags): Promise<void> {
  const settings = readSettings(address);
  const [lock, { openToolyard }] = await Promise.all([takeHome(settings.home), import("../host/main.ts")]);
  const toolyard = await openToolyard(settings, lock, { dev });
  runUntilStopped(toolyard);
  await toolyard.listen();
  const { addresses, guardrails, people, sessions } = toolyard.services;
  toolyard.site.gateway.tellOwner = print;
  // Other people's calls are theirs alone to see and answer.
  guardrails.approvals.onWaiting(({ person }, approval) => person.role === "owner" && print(waitingNotice(approval)));
  if (service) return print(`Toolyard is running at ${addresses.baseUrl}`);
  const url = addresses.signInUrl(await sessions.createSignInToken(people.owner.id));
  print(
    `Toolyard is running at ${addresses.baseUrl}\n\nSign in with this link. It works once, within an hour; "toolyard open" makes another.\n\n  ${url}\n`,
  );
}
