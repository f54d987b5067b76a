import { z } from "zod";
import { MACHINE_LOGIN_SECONDS } from "../../team/accounts/machine-logins.ts";
import { ConsentRequests, consentTarget } from "../../team/consent-requests.ts";
import { type RouteParts, router } from "../access.ts";
import { displayName } from "../account-fields.ts";
import { clientAddress } from "../client-address.ts";
import { input } from "../input.ts";

const POLL_SECONDS = 2;

/** Where a person lets a client or a machine act for them. */
export function consentRoutes(
  parts: RouteParts<
    "addresses" | "scopes" | "reach" | "people" | "settings" | "clientGrants" | "machineLogins" | "store"
  >,
) {
  const { allow, addresses, people, settings, clientGrants, machineLogins } = parts;
  const requests = new ConsentRequests(parts);

  return router()
    .get(
      "/consent",
      allow("browser", "What an OAuth client is asking for"),
      input("query", z.object({ request: z.string() })),
      (context) => {
        const { clientName, redirectUri, resource } = requests.open(context.req.valid("query").request);
        const { scope, servers } = consentTarget(parts, context.var.caller.person, resource);
        return context.json({
          clientName,
          redirectUri,
          resource,
          project: scope.kind === "project" ? scope.name : null,
          servers,
        });
      },
    )
    .post(
      "/consent",
      allow(
        "browser",
        "Answer a client's sign-in. Returns where to send the browser",
        "Answered/answer a client's sign-in",
      ),
      input("json", z.object({ request: z.string(), approve: z.boolean() })),
      async (context) => {
        const { person } = context.var.caller;
        const { request: sealed, approve } = context.req.valid("json");
        const request = requests.open(sealed);
        const { clientId, clientName, redirectUri, codeChallenge, resource } = request;
        if (!approve) {
          context.set("auditNote", { action: `Denied the client "${clientName}" a sign-in` });
          return context.json({ url: requests.answerUrl(request, { error: "access_denied" }) });
        }
        const { scope, server } = consentTarget(parts, person, resource);
        const key = { userId: person.id, scopeId: scope.id, server, label: clientName };
        const code = await clientGrants.createCode({ clientId, redirectUri, codeChallenge, resource, key });
        context.set("auditNote", { action: `Allowed the client "${clientName}" to use ${resource}`, scope });
        return context.json({ url: requests.answerUrl(request, { code }) });
      },
    )
    .post(
      "/machine-logins",
      allow("anyone", "Start signing a machine in. A person approves the code at the URL"),
      input("json", z.object({ machine: displayName })),
      async (context) => {
        const { code, pollToken } = await machineLogins.start(
          context.req.valid("json").machine,
          clientAddress(context, settings),
        );
        const url = `${addresses.baseUrl}/consent/machine?code=${code}`;
        return context.json({
          code,
          url,
          pollToken,
          pollSeconds: POLL_SECONDS,
          expiresInSeconds: MACHINE_LOGIN_SECONDS,
        });
      },
    )
    .post(
      "/machine-logins/poll",
      allow(
        "anyone",
        "Collect a machine's credential. It is returned once, after approval",
        'Signed/sign in on the machine "{machine}"',
      ),
      input("json", z.object({ pollToken: z.string().max(100) })),
      async (context) => {
        const login = await machineLogins.poll(context.req.valid("json").pollToken);
        if (login.state !== "approved") return context.json(login);
        const { key, secret, state } = login;
        const person = people.require(key.userId);
        context.set("auditNote", { person, names: { machine: key.label }, detail: `Key ${key.id}` });
        return context.json({ state, credential: secret, keyId: key.id, person });
      },
    )
    .get("/machine-logins/:code", allow("browser", "The machine that is waiting behind a code"), async (context) => {
      const { machine, address, startedAt } = await machineLogins.waiting(context.req.param("code"));
      return context.json({ machine, address, startedAt, yourAddress: clientAddress(context, settings) });
    })
    .put(
      "/machine-logins/:code",
      allow("browser", "Answer a machine's sign-in", "Answered/answer a machine's sign-in"),
      input("json", z.object({ approve: z.boolean() })),
      async (context) => {
        const { approve } = context.req.valid("json");
        const machine = await machineLogins.answer(
          context.req.param("code"),
          approve ? context.var.caller.person.id : null,
        );
        context.set("auditNote", {
          action: `${approve ? "Approved" : "Denied"} the sign-in of the machine "${machine}"`,
        });
        return context.json({ approved: approve });
      },
    );
}
