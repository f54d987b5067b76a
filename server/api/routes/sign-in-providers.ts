import { z } from "zod";
import type { Provider } from "../../team/accounts/providers.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { isSecureUrl } from "../../domain/server-entry.ts";
import { type RouteParts, router } from "../access.ts";
import { displayName } from "../account-fields.ts";
import { input } from "../input.ts";

/** `link` and `password` are next-auth providers too. */
const PROVIDER_ID = /^(?!link$|password$)[a-z0-9][a-z0-9-]{0,39}$/;

const providerFields = z.object({
  kind: z.enum(["github", "oidc"]),
  name: displayName,
  url: z
    .string()
    .trim()
    .max(500)
    .overwrite((url) => url.replace(/(\/\.well-known\/openid-configuration)?\/?$/, ""))
    .refine((url) => !/[\s?#@]/.test(url) && isSecureUrl(url), "Enter an https address, with no query."),
  clientId: z.string().trim().min(1, "Enter the client ID.").max(500),
  clientSecret: z.string().trim().min(1, "Enter the client secret.").max(2000).optional(),
});

export function signInProviderRoutes({ allow, addresses, providers }: RouteParts<"addresses" | "providers">) {
  const describe = ({ clientSecret, ...provider }: Provider) => ({
    ...provider,
    callbackUrl: `${addresses.baseUrl}/api/auth/callback/${provider.id}`,
  });

  return router()
    .get("/sign-in-providers", allow("admin", "The sign-in providers, without their secrets"), (context) =>
      context.json({ providers: providers.all().map(describe) }),
    )
    .put(
      "/sign-in-providers/:id",
      allow("admin", "Set up a sign-in provider: GitHub or OIDC", "Set/set up the sign-in provider {id}[ at {url}]"),
      input("json", providerFields, { ignored: ["id", "callbackUrl"] }),
      async (context) => {
        const id = context.req.param("id");
        if (!PROVIDER_ID.test(id))
          throw invalidFields({ id: "Use lower-case letters, digits and -, and neither link nor password." });
        const provider = await providers.save({ id, ...context.req.valid("json") });
        return context.json(describe(provider));
      },
    )
    .delete(
      "/sign-in-providers/:id",
      allow("admin", "Remove a sign-in provider", "Removed/remove the sign-in provider {id}"),
      async (context) => {
        if (!(await providers.remove(context.req.param("id"))))
          throw new ToolyardError("not_found", "There is no such sign-in provider.");
        return context.json({ deleted: true });
      },
    );
}
