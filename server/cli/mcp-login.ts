import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, InvalidArgumentError } from "commander";
import { answerOf } from "../domain/api-answer.ts";
import { messageOf, ToolyardError } from "../domain/errors.ts";
import { plural } from "../domain/text.ts";
import { type ApiClient, withBackend } from "./backend.ts";
import { projectHere, type ScopeFlags, scopeOf, serverCommand } from "./project-here.ts";
import { note, print } from "./terminal.ts";

const DEFAULT_WAIT_SECONDS = 300;
const POLL_MS = 200;

type ServerParam = { scope: string; name: string };

export function addLoginCommands(mcp: Command): void {
  serverCommand(mcp, "login", "sign in to a remote server in the browser")
    .option("--timeout <seconds>", "how long to wait for the browser", seconds, DEFAULT_WAIT_SECONDS)
    .option("--no-browser", "print the link, and open nothing")
    .action((name, flags) =>
      withBackend(async ({ api }) => {
        const param = await serverParam(api, name, flags);
        const server = api.scopes[":scope"].servers[":name"];
        await answerOf(server["sign-in"].$get({ param }));
        const before = await answerOf(server.reconnect.$post({ param }));
        const { signedIn, missingScopes } = await answerOf(server["sign-in"].$get({ param }));
        const tools = plural(before.tools.length, "tool");
        const isConnected = before.state === "connected" && missingScopes.length === 0;
        if (isConnected && signedIn) return print(`Already signed in to "${name}" (${tools}).`);
        if (before.state === "failed") throw new ToolyardError("server_down", before.problem?.message ?? before.state);

        // A server that lets anyone list its tools may still want a sign-in for calls.
        const started = await answerOf(server["sign-in"].$post({ param, query: { from: "command" } })).catch(
          (error: unknown) => (isConnected ? note(messageOf(error)) : Promise.reject(error)),
        );
        if (!started) return print(`"${name}" asks for no sign-in (${tools}).`);
        print(`Sign in to "${name}" in your browser:\n${started.authorizationUrl}`);
        if (flags.browser) await (await import("open")).default(started.authorizationUrl).catch(() => {});
        note("If the browser ends on a page that does not say Connected, paste that page's address here.");
        await approval(api, param, flags.timeout);

        const after = await answerOf(server.reconnect.$post({ param }));
        if (after.problem) throw new ToolyardError(after.problem.code, `Signed in, but: ${after.problem.message}`);
        print(`Signed in to "${name}" (${plural(after.tools.length, "tool")}).`);
      }),
    );

  serverCommand(mcp, "logout", "sign out of a remote server, and revoke its tokens").action((name, flags) =>
    withBackend(async ({ api }) => {
      const param = await serverParam(api, name, flags);
      const signIn = api.scopes[":scope"].servers[":name"]["sign-in"];
      const { wasSignedIn, problem } = await answerOf(signIn.$delete({ param }));
      print(wasSignedIn ? `Signed out of "${name}".` : `You were not signed in to "${name}".`);
      if (problem) note(problem);
    }),
  );
}

/** As in Pi, the current folder's project counts without a flag. */
async function serverParam(api: ApiClient, name: string, flags: ScopeFlags): Promise<ServerParam> {
  const project = flags.project ?? (flags.local ? undefined : await projectHere(api));
  return { ...(await scopeOf(api, { ...flags, project })), name: encodeURIComponent(name) };
}

/** Waits until the browser has come back, or its address was pasted. A bad paste can be tried again. */
async function approval(api: ApiClient, param: ServerParam, waitSeconds: number): Promise<void> {
  const signIn = api.scopes[":scope"].servers[":name"]["sign-in"];
  const lines = createInterface({ input: process.stdin, terminal: false }).on("line", (url) => {
    if (!url.trim()) return;
    answerOf(api.oauth.finish.$post({ json: { url } })).catch((error: unknown) => {
      // Any other failure ends the attempt, and is reported below.
      const isBadPaste = error instanceof ToolyardError && (error.fields || error.code === "not_found");
      if (isBadPaste) note(error.fields?.url ?? messageOf(error));
    });
  });
  try {
    for (const deadline = Date.now() + waitSeconds * 1000; Date.now() < deadline; await sleep(POLL_MS)) {
      const { waiting, problem, signedIn } = await answerOf(signIn.$get({ param }));
      if (waiting) continue;
      if (signedIn && !problem) return;
      throw new ToolyardError("sign_in_needed", problem ?? "The sign-in was cancelled.");
    }
    await answerOf(signIn.attempt.$delete({ param }));
    throw new ToolyardError("timed_out", `The sign-in was not approved within ${waitSeconds} s.`);
  } finally {
    lines.close();
    process.stdin.destroy();
  }
}

function seconds(value: string): number {
  if (!(Number(value) > 0)) throw new InvalidArgumentError("Give a number of seconds above 0.");
  return Number(value);
}
