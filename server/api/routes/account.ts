import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { PRODUCT } from "../../domain/product.ts";
import { slugOf } from "../../domain/scope.ts";
import { type RouteParts, router } from "../access.ts";
import { displayName, emailAddress, newPassword, PASSWORD_MAX_CHARS } from "../account-fields.ts";
import { input } from "../input.ts";

export function accountRoutes(
  parts: RouteParts<"roster" | "addresses" | "people" | "sessions" | "passwords" | "providers">,
) {
  const { allow, roster, addresses, people, sessions, passwords, providers } = parts;
  return router()
    .get("/me", allow("key", "Who is calling"), (context) => {
      const { caller, scope } = context.var;
      return context.json({
        person: caller.person,
        project: slugOf(scope),
        baseUrl: addresses.baseUrl,
        version: PRODUCT.version,
      });
    })
    .patch(
      "/me",
      allow(
        "browser",
        "Edit one's own account. A member's new email waits for an admin",
        "Changed/change their own account[: {fields}]",
      ),
      input("json", z.object({ name: displayName, email: emailAddress }).partial()),
      async (context) =>
        context.json({ person: await roster.editOwn(context.var.caller.person, context.req.valid("json")) }),
    )
    .get("/me/sign-in", allow("browser", "The ways in which the caller can sign in"), async (context) => {
      const { id } = context.var.caller.person;
      const linked = await providers.attachedTo(id);
      return context.json({
        hasPassword: await passwords.has(id),
        needsCurrentPassword: await roster.needsCurrentPassword(context.var.identity),
        askedEmail: (await people.askedEmails()).get(id) ?? null,
        providers: providers
          .all()
          .map((provider) => ({ id: provider.id, name: provider.name, linked: linked.includes(provider) })),
      });
    })
    .put(
      "/me/password",
      allow("browser", "Set one's own password. Other browsers are signed out", "Set/set their own password"),
      input("json", z.object({ current: z.string().max(PASSWORD_MAX_CHARS).default(""), password: newPassword })),
      async (context) => {
        await roster.setOwnPassword(context.var.identity, context.req.valid("json"));
        return context.json({ saved: true });
      },
    )
    .delete(
      "/me/providers/:id",
      allow(
        "browser",
        "Unlink a sign-in provider from one's own account",
        "Unlinked/unlink the sign-in provider {id} from their account",
      ),
      async (context) => {
        const provider = providers.all().find(({ id }) => id === context.req.param("id"));
        if (!provider) throw new ToolyardError("not_found", "There is no such sign-in provider.");
        await providers.detach(context.var.caller.person.id, provider);
        return context.json({ unlinked: true });
      },
    )
    .post(
      "/sign-in-links",
      allow(
        "local",
        "Make a one-time link that signs the owner in",
        "Made/make a one-time link that signs the owner in",
      ),
      async (context) =>
        context.json({ url: addresses.signInUrl(await sessions.createSignInToken(context.var.caller.person.id)) }),
    );
}
