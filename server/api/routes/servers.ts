import { z } from "zod";
import { approvalRules } from "../../domain/approval-rules.ts";
import { confineOption } from "../../domain/confinement-rules.ts";
import { acceptedField, resolutionFields } from "../edit-fields.ts";
import { mapValues } from "../../domain/objects.ts";
import { WAY_KINDS } from "../../domain/registry.ts";
import { maskEntry } from "../../domain/secrets.ts";
import type { ServerConfig, ServerEntry } from "../../domain/server-entry.ts";
import type { EditedScope } from "../../team/scopes/scopes.ts";
import { droppedSettings } from "../../team/scopes/server-merges.ts";
import {
  checkServers,
  listIfReadOnly,
  type OwnChoices,
  reconnectServer,
  setOwnChoices,
} from "../../tools/servers/server-actions.ts";
import { listServers, type ReportParts, wholeReport } from "../../tools/servers/server-reports.ts";
import { type RouteParts, router } from "../access.ts";
import { anyObject, input, pageLimit, rowId } from "../input.ts";

const shortText = z.string().max(2000);
const optionFields = {
  readOnly: z.boolean(),
  approvals: approvalRules,
  roots: z.boolean(),
  followsAgent: z.boolean(),
  sampling: z.boolean(),
  throughToolyard: z.boolean(),
  runsOn: z.enum(["host", "agent"], "Choose host or agent."),
  shared: z.boolean(),
  perPerson: z.boolean(),
  confine: confineOption,
  fromRegistry: z.object({ name: shortText, version: shortText, kind: z.enum(WAY_KINDS), target: shortText }),
  descriptions: anyObject<Record<string, string>>().refine(
    (descriptions) => Object.values(descriptions).every((text) => typeof text === "string" && text.length <= 10_000),
    "A description is text of at most 10,000 characters.",
  ),
};
type OptionChanges = { [Name in keyof typeof optionFields]: z.ZodNullable<(typeof optionFields)[Name]> };

const nullableOptions = mapValues(optionFields, (field) => field.nullable()) as OptionChanges;

const newServer = z.object({
  name: z.string(),
  entry: anyObject<ServerEntry>(),
  options: z
    .object({ ...optionFields, pinned: z.literal(true) })
    .partial()
    .default({}),
  replace: z.boolean().default(false),
});
/** Only the fields that change. `null` removes one. */
const serverChanges = z.object({
  entry: anyObject<{ [Field in keyof ServerEntry]?: ServerEntry[Field] | null }>().optional(),
  options: z.object(nullableOptions).partial().optional(),
  name: z.string().optional(),
  revision: z.int().optional(),
  id: z.string().optional(),
  ...resolutionFields,
  ...acceptedField,
});
const restraints = z.looseObject({ readOnly: z.boolean().optional(), approvals: approvalRules.optional() });
const ownChoices = restraints.extend({ base: restraints.optional(), ...resolutionFields }) as z.ZodType<
  OwnChoices,
  OwnChoices
>;
const historyQuery = z.object({
  server: z.string().optional(),
  before: rowId.optional(),
  limit: pageLimit(50, 200),
});

export function serverRoutes(parts: RouteParts<"editor" | "links"> & ReportParts) {
  const { allow, editor, reach, scopes, catalogs, connections, links } = parts;
  const masked = (config: ServerConfig | null) => config && { ...config, entry: maskEntry(config.entry) };
  /** An edit can be saved while its file cannot be written, and whoever made it must hear of that. */
  const saved = (scope: EditedScope) => ({ ...links.status(scope), changeId: scope.changeId });

  return router()
    .get("/scopes/:scope/servers", allow("viewer", "List servers. It starts none"), (context) => {
      const { caller, scope } = context.var;
      return context.json({ ...listServers(parts, caller), ...links.status(scope) });
    })
    .post("/scopes/:scope/open", allow("viewer", "Connect the servers in the background", false), (context) => {
      catalogs.warm(context.var.caller);
      return context.json({ opened: true });
    })
    .post(
      "/scopes/:scope/check",
      allow("viewer", "Connect every server, wait, and report on each with its tools", false),
      async (context) => context.json(await checkServers(parts, context.var.caller)),
    )
    .post(
      "/scopes/:scope/servers",
      allow("editor", "Add a server", "Added/add a server[ called {name}][, in place of the old one{replaced}]"),
      input("json", newServer),
      async (context) => {
        const { caller, scope } = context.var;
        const { name, entry, options, replace } = context.req.valid("json");
        const added = await editor.add(caller, scope.id, name, { entry, options }, { replace });
        context.set("auditNote", { names: { replaced: added.replaced !== undefined } });
        await listIfReadOnly(parts, caller, name);
        return context.json({
          replaced: added.replaced !== undefined,
          /** What the replaced entry said, and the new one does not. */
          dropped: droppedSettings(added.replaced?.entry ?? {}, entry),
          /** Which options came back with a server that was here before. */
          remarks: added.remarks,
          ...saved(added),
        });
      },
    )
    .get("/scopes/:scope/servers/:name", allow("viewer", "A server with its tools"), (context) =>
      context.json(wholeReport(parts, context.var.caller, context.req.param("name"))),
    )
    .patch(
      "/scopes/:scope/servers/:name",
      allow(
        "editor",
        "Change fields of a server, or its name. null removes a field. With revision, merge the change",
        "Changed/change the server {name}[, now called {newName}][: {fields}]",
      ),
      input("json", serverChanges),
      async (context) => {
        const { caller, scope } = context.var;
        const [name, patch] = [context.req.param("name"), context.req.valid("json")];
        const edited = await editor.update(caller, scope.id, name, patch);
        context.set("auditNote", { names: { newName: patch.name !== name && patch.name } });
        await listIfReadOnly(parts, caller, patch.name ?? name);
        return context.json(saved(edited));
      },
    )
    .delete(
      "/scopes/:scope/servers/:name",
      allow("editor", "Remove a server", "Removed/remove the server {name}"),
      async (context) => {
        const { caller, scope } = context.var;
        return context.json(saved(await editor.remove(caller, scope.id, context.req.param("name"))));
      },
    )
    .put(
      "/scopes/:scope/servers/:name/narrowing",
      allow(
        "viewer",
        "Set the caller's own choices for a project's server",
        "Changed/change their own choices for the server {name}",
      ),
      input("json", ownChoices),
      async (context) => {
        await setOwnChoices(parts, context.var.caller, context.req.param("name"), context.req.valid("json"));
        return context.json({ saved: true });
      },
    )
    .post(
      "/scopes/:scope/servers/:name/reconnect",
      allow(
        "viewer",
        "Restart the caller's connections to a server, and wait",
        "Restarted/restart their connections to the server {name}",
      ),
      async (context) => context.json(await reconnectServer(parts, context.var.caller, context.req.param("name"))),
    )
    .get(
      "/scopes/:scope/servers/:name/log",
      allow("viewer", "The recent log of the caller's connection"),
      input("query", z.object({ after: z.coerce.number().default(0) })),
      (context) => {
        const { caller } = context.var;
        const { log } = connections.lastKnown(caller, reach.require(caller, context.req.param("name")));
        return context.json({ lines: log?.linesAfter(context.req.valid("query").after) ?? [] });
      },
    )
    .get(
      "/scopes/:scope/history",
      allow("viewer", "Changes to the servers, newest first, masked"),
      input("query", historyQuery),
      async (context) => {
        const changes = await scopes.history(context.var.scope.id, context.req.valid("query"));
        return context.json({
          changes: changes.map((change) => ({ ...change, before: masked(change.before), after: masked(change.after) })),
        });
      },
    )
    .post(
      "/scopes/:scope/history/:id/revert",
      allow("editor", "Undo one change, and keep later ones", "Undid/undo a change[ to the server {server}]"),
      input("json", z.object({ ...resolutionFields, ...acceptedField })),
      async (context) => {
        const { caller, scope } = context.var;
        const changeId = rowId.catch(0).parse(context.req.param("id"));
        const [change] = await scopes.history(scope.id, { id: changeId, limit: 1 });
        context.set("auditNote", { names: { server: change?.server } });
        return context.json(saved(await editor.revert(caller, scope.id, changeId, context.req.valid("json"))));
      },
    );
}
