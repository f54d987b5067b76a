import type { Command } from "commander";

export function addLaptopCommands(program: Command): void {
  program
    .command("login")
    .description("sign this machine in to your team's Toolyard")
    .argument("<url>")
    .option("--no-browser", "print the link, and open nothing")
    .action(async (url: string, flags: { browser: boolean }) => (await import("./laptop-login.ts")).logIn(url, flags));

  program
    .command("logout")
    .description("revoke this machine's sign-in, and take its keys and tokens back from Pi")
    .action(async () => (await import("./laptop-login.ts")).logOut());
}
