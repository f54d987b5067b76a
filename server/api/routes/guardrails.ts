import { z } from "zod";
import { describeAnswer } from "../../tools/guardrails/inbox.ts";
import { approvalAnswer, approvalRules } from "../../domain/approval-rules.ts";
import { resolutionFields } from "../edit-fields.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { mergedRules } from "../../domain/merged-edits.ts";
import { hashAhead } from "../../domain/pins.ts";
import { latestListing } from "../../tools/servers/server-reports.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";
import { auditNow } from "../request-audit.ts";

const acceptance = z.object({ hashes: z.array(z.string()), lock: z.boolean().default(false) });

export function guardrailRoutes(
  parts: RouteParts<"catalogs" | "guardrails" | "reach" | "scopes" | "connections" | "audit" | "settings">,
) {
  const { allow, catalogs, guardrails, reach } = parts;
  const { approvals, pins } = guardrails;

  return router()
    .get("/approvals", allow("account", "The caller's calls that wait for approval, oldest first"), async (context) =>
      context.json({ approvals: await approvals.inbox.list(context.var.caller.person.id) }),
    )
    .post(
      "/approvals/:id",
      allow(
        "account",
        "Approve or deny one of the caller's calls. No key can",
        "Answered/answer a call that waits for approval",
      ),
      input("json", approvalAnswer),
      async (context) => {
        const { caller, identity } = context.var;
        if (identity.via !== "browser" && identity.via !== "local")
          throw new ToolyardError("forbidden", "A key cannot answer an approval. Sign in to the panel.");
        const via = identity.via === "browser" ? "panel" : "command";
        const answer = { ...context.req.valid("json"), by: caller.person.name, via } as const;
        const settled = await approvals.inbox.settle(caller.person.id, context.req.param("id"), answer, (approval) => {
          const scope = parts.scopes.projects().find(({ slug }) => slug === approval.scope);
          return auditNow(parts, context, { ...describeAnswer(approval, answer), scope });
        });
        if (!settled)
          throw new ToolyardError("not_found", "That call no longer waits: it was answered, cancelled or timed out.");
        return context.json({ answered: true });
      },
    )
    .get("/scopes/:scope/approval-rules", allow("viewer", "The approval rules for Toolyard's own tools"), (context) =>
      context.json({ rules: guardrails.ownToolRules(context.var.scope.id) }),
    )
    .put(
      "/scopes/:scope/approval-rules",
      allow(
        "editor",
        "Set the approval rules for Toolyard's own tools. With base, merge them",
        "Set/set the approval rules for Toolyard's own tools in {scope}",
      ),
      input("json", z.object({ rules: approvalRules, base: approvalRules.optional(), ...resolutionFields })),
      async (context) => {
        const { rules, base, ...resolution } = context.req.valid("json");
        const edit = { ...resolution, base: base && { approvals: base } };
        await guardrails.setOwnToolRules(
          context.var.scope.id,
          (approvals) => mergedRules("these rules", { approvals }, { approvals: rules }, edit).approvals ?? [],
        );
        return context.json({ saved: true });
      },
    )
    .get(
      "/scopes/:scope/servers/:name/pin",
      allow("viewer", "A server's pin, and the definitions that wait for review"),
      input("query", z.object({ connect: z.stringbool().default(false) })),
      async (context) => {
        const { caller } = context.var;
        const name = context.req.param("name");
        if (context.req.valid("query").connect) await catalogs.view(caller).server(name)?.connection.ready();
        const server = reach.require(caller, name);
        const listing = latestListing(parts, caller, server);
        await hashAhead(listing?.tools ?? []);
        return context.json({ listed: listing !== undefined, ...pins.review(server, listing ?? { tools: [] }) });
      },
    )
    .post(
      "/scopes/:scope/servers/:name/pin",
      allow(
        "viewer",
        "Pin a server, accepting the definitions with these hashes. It takes the right to edit that server",
        "Pinned/pin the tools of the server {name}",
      ),
      input("json", acceptance),
      async (context) => {
        const { caller } = context.var;
        const server = reach.require(caller, context.req.param("name"));
        const listing = latestListing(parts, caller, server);
        await pins.accept(caller.person, server, listing, context.req.valid("json"));
        return context.json({ pinned: true });
      },
    )
    .delete(
      "/scopes/:scope/servers/:name/pin",
      allow(
        "viewer",
        "Unpin a server, in the lockfile too. It takes the right to edit that server",
        "Unpinned/unpin the tools of the server {name}",
      ),
      async (context) => {
        const { caller } = context.var;
        await pins.unpin(caller.person, reach.require(caller, context.req.param("name")));
        return context.json({ pinned: false });
      },
    );
}
