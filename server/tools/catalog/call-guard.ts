import { ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import type { JsonObject, ToolResult } from "../../domain/tools.ts";
import type { TracedCall } from "../../domain/traces.ts";
import { destinationOf } from "../../team/scopes/secrets.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import { untilAborted } from "../../upstream/pending-request.ts";
import type { CallOrigin } from "./call-origin.ts";
import type { CatalogTool } from "./catalog.ts";
import type { Catalogs } from "./catalogs.ts";
import { spelled, withheldError } from "./refusals.ts";
import type { ScopeView } from "./scope-view.ts";

/** Stands between a checked call and its tool. */
export interface CallGuard {
  /** Asked on every call, so it looks only at memory. */
  appliesTo(caller: Caller, tool: CatalogTool): boolean;
  /** Resolves to the arguments to send, or rejects. */
  admit(call: GuardedCall, args: JsonObject): Promise<JsonObject>;
  /** Resolves to the result that the caller gets, or rejects. */
  release(call: GuardedCall, args: JsonObject, result: ToolResult): Promise<ToolResult>;
}

/** A call that may have to wait, while its tool and its rules can change. */
export class GuardedCall {
  readonly origin: CallOrigin;
  readonly trace: OpenTrace;
  readonly traced: TracedCall<unknown>;
  /** As the caller would write it. */
  readonly name: string;
  /** Where the call goes. For a saved script, its code. */
  readonly destination: string;
  /** Both as of the last check. */
  tool: CatalogTool;
  view: ScopeView;
  readonly #catalogs: Catalogs;
  readonly #toolIn: (view: ScopeView) => CatalogTool | undefined;

  constructor(
    catalogs: Catalogs,
    view: ScopeView,
    call: Pick<GuardedCall, "origin" | "tool" | "trace" | "traced">,
    toolIn = (now: ScopeView): CatalogTool | undefined => sameTool(now, call.tool),
  ) {
    this.#catalogs = catalogs;
    this.#toolIn = toolIn;
    this.view = view;
    this.origin = call.origin;
    this.tool = call.tool;
    this.trace = call.trace;
    this.traced = call.traced;
    this.name = spelled(call.origin, call.tool);
    this.destination = destinationIn(view, call.tool);
  }

  /** After a wait, the call may go on only to the same tool, with the same definition, at the same destination. */
  async checkAgain(): Promise<void> {
    const { caller, context } = this.origin;
    const { server, definition } = this.tool;
    // A server that stopped meanwhile may come back with other definitions.
    const ready = this.#catalogs.view(caller).server(server)?.connection.usedBy(caller.session).ready();
    await untilAborted(Promise.resolve(ready), context.signal);
    const view = this.#catalogs.view(caller);
    if (view === this.view) return;
    const now = this.#toolIn(view);
    if (now?.withheld) throw withheldError(view, server, now.withheld, this.name, this.traced);
    if (now?.server !== server || now.exposure === "hidden")
      throw new ToolyardError("forbidden", `${this.name} was hidden or removed while the call waited. It did not run.`);
    if (JSON.stringify(now.definition) !== JSON.stringify(definition) || destinationIn(view, now) !== this.destination)
      throw new ToolyardError("conflict", `${this.name} or its server changed while the call waited. It did not run.`);
    this.tool = now;
    this.view = view;
  }
}

function sameTool(view: ScopeView, { server, definition }: CatalogTool): CatalogTool | undefined {
  return server ? view.server(server)?.byName.get(definition.name) : view.find(definition.name);
}

function destinationIn(view: ScopeView, tool: CatalogTool): string {
  const reached = view.server(tool.server)?.reached;
  return reached ? destinationOf(reached.entry) : (view.ownTool(tool)?.source ?? "");
}
