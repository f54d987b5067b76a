import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { assemble } from "../../../server/host/assemble.ts";
import { freshScratch } from "../../support/fresh.ts";
import { readJson, type Scratch } from "../../support/scratch.ts";
import { mkdirSync } from "node:fs";

/** Toolyard's real parts on a real database, with no listener, for tests that make many edits. */
export async function openParts(
  scratch: Scratch = freshScratch(),
  { agentDir = scratch.agentDir, watch = false } = {},
) {
  mkdirSync(scratch.toolyardHome, { recursive: true });
  const settings = { home: scratch.toolyardHome, agentDir, host: "127.0.0.1", port: 1, logLevel: "error" };
  const assembly = await assemble({ ...settings, environment: scratch.env });
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= assembly.close(0));
  onTestFinished(close);
  const { links, editor, scopes, people } = assembly.services;
  const { owner } = people;
  await links.start({ watch });
  const inScope = (id: string) => {
    const link = links.get(id)!;
    return {
      link,
      text: () => readFileSync(link.path, "utf8"),
      inFile: () => readJson(link.path).mcpServers,
      inScope: () => Object.fromEntries(scopes.require(id).servers.map(({ name, entry }) => [name, entry])) as any,
      add: (name: string, entry: object, options = {}) =>
        editor.add({ person: owner }, id, name, { entry, options }, { replace: true }),
      update: (name: string, entry: object, options = {}) =>
        editor.update({ person: owner }, id, name, { entry, options }),
      remove: (name: string) => editor.remove({ person: owner }, id, name),
      /** An edit that is in the database and has not reached the file, as after a crash. */
      saveOnly: (name: string, entry: object | null) =>
        scopes.editServers(id, "test", () => new Map([[name, entry && { entry, options: {} }]])),
    };
  };
  const linkShop = async () => inScope((await links.linkFolder(scratch.shop)).id);
  return { ...assembly.services, ...inScope(owner.id), scratch, owner, close, tidy: assembly.tidy, linkShop };
}
