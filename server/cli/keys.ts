import { resolve } from "node:path";
import type { Command } from "commander";
import { ask } from "./backend.ts";
import { JSON_FLAG, note, print, printJson, printTable, PROJECT_FLAG, scopeParam } from "./terminal.ts";

export function addKeyCommands(program: Command): void {
  const key = program.command("key").description("make, list and revoke the keys that clients connect with");
  key
    .command("create")
    .description("make a key, and print it alone on standard output")
    .option(...PROJECT_FLAG)
    .option("--server <name>", "limit it to one server")
    .option("--folder <folder>", "where its local servers run")
    .option("--manage", "let it edit configuration and read traces")
    .option("--user <email>", "make it for someone else")
    .option("--label <text>", "a name to know it by")
    .action(async ({ project, folder, ...flags }) => {
      const json = { ...flags, folder: folder && resolve(folder) };
      const { key, secret } = await ask((api) =>
        api.scopes[":scope"].keys.$post({ param: scopeParam({ project }), json }),
      );
      print(secret);
      if (process.stderr.isTTY) note(`Send it as "Authorization: Bearer <key>" to ${key.url}. It is not shown again.`);
    });

  key
    .command("list")
    .description("list keys")
    .option(...JSON_FLAG)
    .action(async (flags) => {
      const { keys } = await ask((api) => api.keys.$get());
      if (flags.json) return printJson({ keys });
      if (keys.length === 0) return print("No keys yet. Make one with: toolyard key create");
      const rows = keys.map((key) => [
        key.id,
        key.label,
        `…${key.hint}`,
        key.holder,
        key.manage ? "manage" : "call",
        key.lastUsedAt ?? "never",
        key.url,
      ]);
      printTable([["ID", "LABEL", "ENDS IN", "HOLDER", "MAY", "LAST USED", "URL"], ...rows]);
    });

  key
    .command("revoke")
    .description("revoke a key at once")
    .argument("<id>", "its id, from key list")
    .action(async (id) => {
      const { revoked } = await ask((api) => api.keys[":id"].$delete({ param: { id: encodeURIComponent(id) } }));
      print(`Revoked key ${revoked}.`);
    });
}
