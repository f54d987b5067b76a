import { statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { Hono } from "hono";
import { z } from "zod";
import { addressOf, slugOf } from "../../domain/scope.ts";
import { nameAndEmail } from "../../team/accounts/audit-log.ts";
import type { Key } from "../../team/accounts/keys.ts";
import { connectSnippets } from "../../agents/agents.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { mayRunPrograms } from "../../domain/people.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
import type { Identity } from "../credentials.ts";
import { input } from "../input.ts";

const newKey = z.object({
  label: z.string().trim().min(1, "Name the key after the client that will use it.").max(60).default("key"),
  server: z.string().optional(),
  folder: z.string().optional(),
  manage: z.boolean().default(false),
  /** Someone else's email. */
  user: z.string().optional(),
});

export function keyRoutes({
  allow,
  keys,
  people,
  scopes,
  reach,
  addresses,
}: RouteParts<"keys" | "people" | "scopes" | "reach" | "addresses">) {
  const describe = (key: Key) => {
    const slug = slugOf(scopes.get(key.scopeId));
    return {
      ...key,
      project: slug,
      holder: people.get(key.userId)?.name ?? "",
      url: addresses.gatewayUrl(slug, key.server),
    };
  };
  /** Admins see everybody's. A key sees only those of its own holder and scope, and a machine itself and those it made. */
  const visibleTo = ({ caller: { person, key, scopeId }, via }: Identity): Key[] =>
    keys.list(mayRunPrograms(person) && !key ? undefined : person.id).filter((other) => {
      if (via === "machine") return other.id === key?.id || other.parentId === key?.id;
      return key ? other.scopeId === scopeId : other.scopeId === other.userId || scopes.get(other.scopeId);
    });
  const auditNote = (key: Key) => ({
    detail: `${key.label} (${key.id}) of ${nameAndEmail(people.require(key.userId))}${key.manage ? ", may manage" : ""}`,
    scope: scopes.get(key.scopeId),
  });

  return new Hono<ApiEnv>()
    .get("/keys", allow("manage", "List keys"), (context) =>
      context.json({ keys: visibleTo(context.var.identity).map(describe) }),
    )
    .post(
      "/scopes/:scope/keys",
      allow("viewer", "Make a key. Its secret is returned this once"),
      input("json", newKey),
      async (context) => {
        const { caller, identity } = context.var;
        const { user, folder, server, manage, label } = context.req.valid("json");
        if (user !== undefined && identity.via !== "local")
          throw new ToolyardError(
            "forbidden",
            "Only the owner can make a key for someone else, from a terminal on the host.",
          );
        if (folder !== undefined && (caller.person.role !== "owner" || caller.key))
          throw new ToolyardError("forbidden", "Only the owner can give a key a folder.");
        if (
          folder !== undefined &&
          !(isAbsolute(folder) && statSync(folder, { throwIfNoEntry: false })?.isDirectory())
        ) {
          throw invalidFields({ folder: "Enter the full path of a folder that exists on the host." });
        }
        if (manage && identity.via === "machine")
          throw new ToolyardError("forbidden", "A machine makes only keys that call tools.");
        const holder = user === undefined ? caller.person : people.require(user);
        const scope = scopes.resolve(holder, addressOf(context.var.scope));
        if (server !== undefined && manage)
          throw invalidFields({ manage: "A key for one server only calls its tools." });
        if (
          server !== undefined &&
          reach.serversOf({ person: holder, scopeId: scope.id, projectOnly: scope.kind === "project", server })
            .length === 0
        ) {
          throw invalidFields({
            server: `There is no server called "${server}" in ${slugOf(scope) ?? "your own servers"}.`,
          });
        }
        const { key, secret } = await keys.create({
          userId: holder.id,
          scopeId: scope.id,
          label,
          server,
          folder,
          manage,
          parentId: identity.via === "machine" ? caller.key?.id : undefined,
        });
        context.set("auditNote", auditNote(key));
        const described = describe(key);
        return context.json({ key: described, secret, clients: connectSnippets({ url: described.url, key: secret }) });
      },
    )
    .delete("/keys/:id", allow("manage", "Revoke a key. What it is doing ends"), async (context) => {
      const key = visibleTo(context.var.identity).find(({ id }) => id === context.req.param("id"));
      if (!key) throw new ToolyardError("not_found", "There is no key with that id. See them with: toolyard key list");
      context.set("auditNote", auditNote(key));
      await keys.revoke(key.id);
      return context.json({ revoked: key.id });
    });
}
