import type { Command } from "commander";
import type { DefinitionChange } from "../tools/guardrails/pins.ts";
import { answerOf } from "../domain/api-answer.ts";
import { ToolyardError } from "../domain/errors.ts";
import { countInvisible, reviewText, revealInvisible } from "../domain/invisible.ts";
import { plural } from "../domain/text.ts";
import { withBackend } from "./backend.ts";
import { serverCommand, serverToChange } from "./project-here.ts";
import { confirms, note, print } from "./terminal.ts";

export function addPinCommands(mcp: Command): void {
  serverCommand(mcp, "pin", "accept a server's present tool definitions; later changes wait for review")
    .option("--lock", "also write the hashes to .pi/mcp.lock.json in the project's folder")
    .option("--check", "only show what waits for review; fails if anything does")
    .option("-y, --yes", "accept changes without asking")
    .action((name, flags) =>
      withBackend(async ({ api }) => {
        const param = await serverToChange(api, name, flags);
        const { pin } = api.scopes[":scope"].servers[":name"];
        const review = await answerOf(pin.$get({ param, query: { connect: "true" } }));
        const { isHeld, lockfile } = review;
        const changes = review.changes as DefinitionChange[];
        if (lockfile?.problem) throw new ToolyardError("conflict", lockfile.problem);
        if (isHeld) for (const change of changes) print(await diffOf(change));
        if (flags.check) {
          if (!isHeld || changes.length > 0) process.exitCode = 1;
          return print(
            isHeld ? `"${name}": ${plural(changes.length, "definition")} to review.` : `"${name}" is not pinned.`,
          );
        }
        if (
          isHeld &&
          changes.length > 0 &&
          !flags.yes &&
          process.stdin.isTTY &&
          !(await confirms("Accept these changes?"))
        )
          throw new ToolyardError("cancelled", "Nothing was accepted.");
        await answerOf(pin.$post({ param, json: { hashes: changes.map(({ hash }) => hash), lock: flags.lock } }));
        for (const change of changes)
          if (countInvisible(JSON.stringify(change.after)) > 0) note(`${titleOf(change)} holds invisible characters.`);
        print(
          `Pinned "${name}": accepted ${plural(changes.length, "definition")}. At the gateway, later changes wait for review.`,
        );
        if (lockfile && (flags.lock || lockfile.hasServer)) print(`${lockfile.path} is up to date.`);
      }),
    );

  serverCommand(mcp, "unpin", "let a server's definitions change without review").action((name, flags) =>
    withBackend(async ({ api }) => {
      const param = await serverToChange(api, name, flags);
      await answerOf(api.scopes[":scope"].servers[":name"].pin.$delete({ param }));
      print(`Unpinned "${name}".`);
    }),
  );
}

function titleOf({ tool }: DefinitionChange): string {
  return tool === null ? "The server's instructions" : revealInvisible(tool);
}

async function diffOf(change: DefinitionChange): Promise<string> {
  const { structuredPatch } = await import("diff");
  // The whole text is shown when only the lockfile disagrees, since it keeps no earlier one.
  const before = change.why === "changed" ? reviewText(change.before) : "";
  const { hunks } = structuredPatch("", "", before, reviewText(change.after));
  return [`${titleOf(change)} (${change.why})`, ...hunks.flatMap(({ lines }) => lines), ""].join("\n");
}
