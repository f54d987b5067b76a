import type { Context } from "hono";
import { z } from "zod";
import { piSettings, readPiSettings } from "../../agents/pi/pi-settings.ts";
import type { Link } from "../../agents/sync/link.ts";
import { resolutionFields } from "../edit-fields.ts";
import { describeLink } from "../../agents/sync/link-view.ts";
import { type ApiEnv, type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const folderToLink = z.object({ folder: z.string().min(1, "Enter a folder."), project: z.string().optional() });
const { choices } = resolutionFields;
const settlement = z
  .object({ ids: z.array(z.string()).min(1), keep: z.enum(["file", "toolyard"]).optional(), choices })
  .refine(
    ({ ids, keep, choices }) => (choices ? !keep && ids.length === 1 : keep),
    "Give keep, or choices for one id.",
  );

export function linkRoutes({ allow, links, scopes }: RouteParts<"links" | "scopes">) {
  const shown = ({ var: { caller } }: Context<ApiEnv>, link: Link) => describeLink(caller.person, link);

  return router()
    .get("/links", allow("account", "The linked files of the caller's scopes"), (context) => {
      const { person } = context.var.caller;
      const reachable = links.all().filter(({ scope }) => scopes.roleOf(person, scope));
      return context.json({ links: reachable.map((link) => shown(context, link)) });
    })
    .post(
      "/links",
      allow(
        "owner",
        "Link a folder on the host to a project, which is made if need be",
        "Linked/link a folder[ to the project {project}][: {folder}]",
      ),
      input("json", folderToLink),
      async (context) => {
        const { folder, project } = context.req.valid("json");
        return context.json(shown(context, links.require(await links.linkFolder(folder, project))));
      },
    )
    .post(
      "/links/agent",
      allow(
        "owner",
        "Link the owner's own servers to Pi's agent folder",
        "Linked/link the owner's servers to Pi's agent folder",
      ),
      async (context) => {
        await links.linkOwnFile();
        return context.json(shown(context, links.require(context.var.scope)));
      },
    )
    .post(
      "/links/sync",
      allow(
        "owner",
        "Bring every linked file into step; with check, write nothing that is not due anyway",
        "Brought/bring the linked files into step",
      ),
      input("json", z.object({ check: z.boolean().default(false) })),
      async (context) => {
        for (const link of links.all()) await link.sync({ write: !context.req.valid("json").check });
        return context.json({ links: links.all().map((link) => shown(context, link)) });
      },
    )
    .get("/scopes/:scope/link", allow("viewer", "The scope's linked file and its state, or null"), async (context) => {
      const link = links.get(context.var.scope.id);
      await link?.sync();
      return context.json({ link: link ? shown(context, link) : null });
    })
    .patch(
      "/scopes/:scope/link",
      allow(
        "owner",
        "Hold native entries in the file, or one entry for the gateway",
        "Switched/switch the linked file of {scope}[ to {mode} entries]",
      ),
      input("json", z.object({ mode: z.enum(["native", "gateway"]) })),
      async (context) => {
        const link = links.require(context.var.scope);
        await link.setMode(context.req.valid("json").mode);
        return context.json(shown(context, link));
      },
    )
    .delete(
      "/scopes/:scope/link",
      allow("owner", "Put the native entries back, and stop following the file", "Unlinked/unlink the file of {scope}"),
      async (context) => {
        const { path } = links.require(context.var.scope);
        await links.unlink(context.var.scope);
        return context.json({ file: path });
      },
    )
    .post(
      "/scopes/:scope/link/write",
      allow(
        "owner",
        "Write the file now; with rewrite, also over a lost or broken file and broken entries",
        "Wrote/write the linked file of {scope}",
      ),
      input("json", z.object({ rewrite: z.boolean().default(false) })),
      async (context) => {
        const link = links.require(context.var.scope);
        await link.sync({ write: true, rewrite: context.req.valid("json").rewrite });
        return context.json(shown(context, link));
      },
    )
    .post(
      "/scopes/:scope/link/settle",
      allow(
        "editor",
        "Settle conflicts and proposals, by the ids of the versions that were shown",
        "Settled/settle differences between {scope} and the linked file",
      ),
      input("json", settlement),
      async (context) => {
        const { caller, scope } = context.var;
        const { ids, keep, choices } = context.req.valid("json");
        const link = links.require(scope);
        await (keep === "toolyard" ? link.reject(ids) : link.accept(caller, ids, choices));
        return context.json(shown(context, link));
      },
    )
    .get("/scopes/:scope/link/writes", allow("owner", "The file's last writes, as masked diffs"), async (context) =>
      context.json({ writes: await links.require(context.var.scope).writes() }),
    )
    .post(
      "/scopes/:scope/link/writes/:number/undo",
      allow("owner", "Undo one of the file's writes", "Undid/undo a write to the linked file of {scope}"),
      input("json", z.object(resolutionFields)),
      async (context) => {
        const link = links.require(context.var.scope);
        await link.undo(Number(context.req.param("number")), context.req.valid("json"));
        return context.json(shown(context, link));
      },
    )
    .get("/scopes/:scope/link/pi-settings", allow("owner", "Pi's settings that bear on MCP"), async (context) =>
      context.json(await readPiSettings(links.require(context.var.scope).piFolder())),
    )
    .patch(
      "/scopes/:scope/link/pi-settings",
      allow(
        "owner",
        "Change Pi's settings; null takes one out of its file",
        "Changed/change Pi's settings for {scope}[: {fields}]",
      ),
      input("json", piSettings.partial()),
      async (context) => {
        const link = links.require(context.var.scope);
        await link.changePiSettings(context.req.valid("json"));
        return context.json(await readPiSettings(link.piFolder()));
      },
    );
}
