import { z } from "zod";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const chosenFolder = z.object({ folder: z.string().min(1, "Enter a folder.") });

export function workspaceRoutes({ allow, workspaces }: RouteParts<"workspaces">) {
  return router()
    .get("/scopes/:scope/workspace", allow("admin", "The folder of the caller's workspace tools, or null"), (context) =>
      context.json({ folder: workspaces.folderOf(context.var.caller) ?? null }),
    )
    .put(
      "/scopes/:scope/workspace",
      allow(
        "admin",
        "Turn on the caller's workspace tools. One of them, bash, is a real shell on the host",
        "Turned/turn on their workspace tools",
      ),
      input("json", chosenFolder),
      async (context) =>
        context.json({ folder: await workspaces.enable(context.var.caller, context.req.valid("json").folder) }),
    )
    .delete(
      "/scopes/:scope/workspace",
      allow("admin", "Turn off the caller's workspace tools", "Turned/turn off their workspace tools"),
      async (context) => context.json({ wasOn: await workspaces.disable(context.var.caller) }),
    );
}
