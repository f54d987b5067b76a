import { ToolyardError } from "../../domain/errors.ts";
import { shorten } from "../../domain/text.ts";
import type { TracedCall } from "../../domain/traces.ts";
import { type Withheld, WITHHELD_BECAUSE } from "../../domain/withheld.ts";
import type { CallOrigin } from "./call-origin.ts";
import type { CatalogTool } from "./catalog.ts";
import type { ScopeView } from "./scope-view.ts";

const NAME_QUOTED_MAX_CHARS = 120;

/** The error for a name that means no tool that this caller can call. */
export function unknownTool(
  view: ScopeView,
  origin: CallOrigin,
  name: string,
  traced: TracedCall<unknown>,
): ToolyardError {
  const hidden = view.findHidden(name);
  if (hidden) note(traced, hidden);
  const matches = origin.ownNames ? [] : view.catalog.matches(name);
  const quoted = `"${shorten(name, NAME_QUOTED_MAX_CHARS)}"`;
  if (hidden?.withheld && matches.length === 0)
    return withheldError(view, hidden.server, hidden.withheld, quoted, traced);
  const list = (tools: readonly CatalogTool[]): string =>
    tools
      .slice(0, 5)
      .map((tool) => spelled(origin, tool))
      .join(", ");
  if (matches.length > 1)
    return new ToolyardError(
      "unknown_tool",
      `${quoted} could mean several tools: ${list(matches)}. Use one of these names.`,
    );
  const elsewhere = view.serverElsewhere(name);
  if (elsewhere)
    return new ToolyardError(
      "unknown_tool",
      `Unknown tool ${quoted}. Server "${elsewhere}" runs on each agent's own machine, so only an agent that uses toolyard stdio or the files from toolyard sync has it. An admin can also run it on the host.`,
    );
  const nearest = view.catalog.nearest(name);
  const advice =
    nearest.length > 0
      ? ` Nearest names: ${list(nearest)}.`
      : origin.script
        ? ' Find tools with api("what you need").'
        : "";
  return new ToolyardError("unknown_tool", `Unknown tool ${quoted}.${advice}`);
}

export function withheldError(
  view: ScopeView,
  server: string,
  withheld: Withheld,
  name: string,
  traced: TracedCall<unknown>,
): ToolyardError {
  traced.withheld = withheld;
  const review = `Someone who can edit "${server}" can review it on its page in Toolyard.`;
  const instead: Partial<Record<Withheld, string>> = {
    "read-only": "Use a tool that only reads.",
    "app-only": "Use another tool.",
  };
  const advice = instead[withheld] ?? view.server(server)?.reached.pin?.problem ?? review;
  return new ToolyardError("forbidden", `${name} is withheld: ${WITHHELD_BECAUSE[withheld]}. ${advice}`);
}

export function note(traced: TracedCall<unknown>, { server, definition, exposure, rule }: CatalogTool): void {
  traced.server = server;
  traced.tool = definition.name;
  traced.exposure = exposure;
  traced.rule = rule;
}

/** The name as this caller would write it. */
export function spelled({ ownNames, script }: CallOrigin, tool: CatalogTool): string {
  return ownNames ? tool.definition.name : script ? tool.scriptName : tool.gatewayName;
}
