import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { takeBack } from "../agents/sync/link-keys.ts";
import { forgetLogin, type Login, readLogin, saveLogin, withState } from "../agents/sync/laptop/laptop-home.ts";
import { answerOf } from "../domain/api-answer.ts";
import { asToolyardError, messageOf, ToolyardError } from "../domain/errors.ts";
import { isLoopbackHost } from "../domain/server-entry.ts";
import { headOf } from "../domain/text.ts";
import { remoteApi } from "./backend.ts";
import { readRunningServer } from "../host/running-server.ts";
import { readSettings } from "../host/read-settings.ts";
import { databaseFile } from "../store/database-file.ts";
import { note, print } from "./terminal.ts";

const MACHINE_NAME_MAX_CHARS = 100;

function originOf(given: string): string {
  const url = URL.parse(given.includes("://") ? given : `https://${given}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new ToolyardError("invalid_input", "Give your team's address, such as https://tools.example.com.");
  if (url.protocol === "http:" && !isLoopbackHost(url.hostname))
    throw new ToolyardError(
      "invalid_input",
      `${url.origin} is plain http, so anyone on the way could read your credential. Use https, or a tunnel to localhost.`,
    );
  return url.origin;
}

export async function logIn(given: string, { browser }: { browser: boolean }): Promise<void> {
  const url = originOf(given);
  const { home } = readSettings();
  const earlier = readLogin(home);
  if (earlier && earlier.url !== url)
    throw new ToolyardError("conflict", `This machine is signed in to ${earlier.url}. First run: toolyard logout`);
  if (readRunningServer(home))
    throw new ToolyardError(
      "conflict",
      `A Toolyard of your own runs in ${home}. Stop it, or set another TOOLYARD_HOME.`,
    );

  const logins = remoteApi(url)["machine-logins"];
  const started = await answerOf(logins.$post({ json: { machine: headOf(hostname(), MACHINE_NAME_MAX_CHARS) } }));
  // Not the link that the server names: nothing is opened but the address that was typed.
  const page = `${url}/consent/machine?code=${encodeURIComponent(started.code)}`;
  print(`Your code is ${started.code}. Approve it in your browser:\n${page}`);
  if (browser) await (await import("open")).default(page).catch(() => {});

  for (const deadline = Date.now() + started.expiresInSeconds * 1000; Date.now() < deadline;) {
    await sleep(started.pollSeconds * 1000);
    const answer = await answerOf(logins.poll.$post({ json: { pollToken: started.pollToken } })).catch(
      (error: unknown) => {
        if (asToolyardError(error).code !== "server_down") throw error;
      },
    );
    if (answer?.state === "denied") throw new ToolyardError("forbidden", "The sign-in was denied in the browser.");
    if (answer?.state === "expired") break;
    if (answer?.state !== "approved") continue;
    await saveLogin(home, { url, credential: answer.credential, keyId: answer.keyId });
    if (earlier) await revoke(earlier);
    print(`Signed in to ${url} as ${answer.person.name}. Commands on this machine now go there.`);
    if (existsSync(databaseFile(home)))
      note(
        "Connected agents now get that Toolyard's servers, and not this machine's. Check them with: toolyard agents",
      );
    return print("In a project's folder, run: toolyard link --project <slug>, then: toolyard sync");
  }
  throw new ToolyardError("timed_out", "The code was not approved in time. Run toolyard login again.");
}

export async function logOut(): Promise<void> {
  const { home } = readSettings();
  const login = readLogin(home);
  if (!login) return print("This machine is not signed in.");
  await revoke(login);
  forgetLogin(home);
  await withState(home, login.url, async (state, save) => {
    for (const handed of state.handed) await takeBack(handed.agentDir, handed);
    state.handed = [];
    await save();
  });
  print(`Signed out of ${login.url}. Each mcp.json keeps its entries.`);
}

async function revoke({ url, credential, keyId }: Login): Promise<void> {
  try {
    await answerOf(remoteApi(url, credential).keys[":id"].$delete({ param: { id: keyId } }));
  } catch (error) {
    if (asToolyardError(error).code === "unauthenticated") return;
    note(`The credential is forgotten here, but not revoked. Revoke it in Toolyard's key list. ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
