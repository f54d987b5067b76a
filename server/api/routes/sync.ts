import { membersFile, type ServedFilesParts, teamFile } from "../../agents/sync/laptop/served-files.ts";
import { entryDigest } from "../../agents/sync/laptop/team-file.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { type RouteParts, router } from "../access.ts";

/** What `toolyard sync` reads on a member's machine. */
export function syncRoutes(parts: RouteParts & ServedFilesParts) {
  const { allow } = parts;
  return router()
    .get(
      "/scopes/:scope/sync",
      allow(
        "machine",
        "Read a scope's entries and the caller's access tokens, for a machine's files",
        "Fetched/fetch the entries and access tokens for {scope}",
      ),
      async (context) => {
        const file = await membersFile(parts, context.var.caller.person, context.var.scope);
        return context.json({ file, version: entryDigest(file) });
      },
    )
    .get(
      "/scopes/:scope/sync/version",
      allow("machine", "Whether a machine's files need reading again. It holds no secret", false),
      async (context) => {
        const file = await membersFile(parts, context.var.caller.person, context.var.scope);
        return context.json({ version: entryDigest(file) });
      },
    )
    .get(
      "/scopes/:scope/sync/digests",
      allow("use", "A digest of each entry that a project's file should hold"),
      (context) => {
        const { caller, scope } = context.var;
        if (scope.kind === "personal")
          throw new ToolyardError("invalid_input", "Only a project's file can be checked.");
        if (caller.server !== undefined)
          throw new ToolyardError("forbidden", "That key is for one server. Use a key for the whole project.");
        const { entries } = teamFile(parts, caller.person, scope);
        return context.json({ entries: entries.map(([name, entry]) => ({ name, digest: entryDigest(entry) })) });
      },
    );
}
