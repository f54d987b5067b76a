import { z } from "zod";
import { slugOf } from "../../domain/scope.ts";
import { nameAndEmail } from "../../team/accounts/audit-log.ts";
import type { Key } from "../../team/accounts/keys.ts";
import { connectSnippets } from "../../agents/agents.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { issueKey, visibleKeys } from "../../team/key-access.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const newKey = z.object({
  label: z
    .string()
    .trim()
    .min(1, "Name the key after the client that will use it.")
    .max(60, "Use at most 60 characters.")
    .default("key"),
  server: z.string().optional(),
  folder: z.string().optional(),
  manage: z.boolean().default(false),
  /** Someone else's email. */
  user: z.string().optional(),
});

export function keyRoutes(parts: RouteParts<"keys" | "people" | "scopes" | "reach" | "addresses" | "settings">) {
  const { allow, keys, people, scopes, addresses } = parts;
  const describe = (key: Key) => {
    const slug = slugOf(scopes.get(key.scopeId));
    return {
      ...key,
      project: slug,
      holder: people.get(key.userId)?.name ?? "",
      url: addresses.gatewayUrl(slug, key.server),
    };
  };
  const auditNote = (key: Key) => ({
    names: { label: key.label, holder: nameAndEmail(people.require(key.userId)) },
    detail: `Key ${key.id}`,
    scope: scopes.get(key.scopeId),
  });

  return router()
    .get("/keys", allow("manage", "List keys"), (context) =>
      context.json({ keys: visibleKeys(parts, context.var.identity).map(describe) }),
    )
    .post(
      "/scopes/:scope/keys",
      allow(
        "viewer",
        "Make a key. Its secret is returned this once",
        'Made/make a key[ called "{label}"][ for {holder}][, which may manage{manage}]',
      ),
      input("json", newKey),
      async (context) => {
        const { key, secret } = await issueKey(
          parts,
          context.var.identity,
          context.var.scope,
          context.req.valid("json"),
        );
        context.set("auditNote", auditNote(key));
        const described = describe(key);
        return context.json({
          key: described,
          secret,
          clients: connectSnippets(described.url, secret, parts.settings),
        });
      },
    )
    .delete(
      "/keys/:id",
      allow("manage", "Revoke a key. What it is doing ends", 'Revoked/revoke a key[ called "{label}"][ of {holder}]'),
      async (context) => {
        const key = visibleKeys(parts, context.var.identity).find(({ id }) => id === context.req.param("id"));
        if (!key)
          throw new ToolyardError("not_found", "There is no key with that id. See them with: toolyard key list");
        context.set("auditNote", auditNote(key));
        await keys.revoke(key.id);
        return context.json({ revoked: key.id });
      },
    );
}
