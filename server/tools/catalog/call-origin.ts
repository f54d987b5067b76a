import type { Caller } from "../../domain/people.ts";
import type { JsonObject, ToolResult } from "../../domain/tools.ts";
import type { TraceKind } from "../../domain/traces.ts";
import type { OpenTrace, TraceStart } from "../../traces/open-trace.ts";
import type { RequestContext } from "../../upstream/pending-request.ts";
import type { CatalogTool } from "./catalog.ts";

/** Who makes a call, and by which route. */
export interface CallOrigin {
  caller: Caller;
  /** The client's name for itself, for the trace. */
  client: string;
  context: RequestContext;
  /** The script that makes the call. Without one, the call gets a trace of its own. */
  script?: { trace: OpenTrace; line?: number };
  /** A project's saved script makes the call. Any editor may have written it, and must not gain a shell by that. */
  inProjectScript?: boolean;
  /** On a single-server URL a tool goes by the server's own name for it, and by no other. */
  ownNames?: boolean;
  /** The server whose app makes the call, under that server's own name for the tool. */
  app?: string;
  /** The sentence that tells this client how to read a result that was too long to send. */
  howToRead(savedResultId: string): string;
}

export function traceStart(kind: TraceKind, { caller, client }: CallOrigin): TraceStart {
  const { person, scopeId, folder, key, session } = caller;
  return { kind, userId: person.id, scopeId, client, folder, session, keyLabel: key?.label };
}

/** The same, for a call whose questions must be asked of the client and not handed back as its answer. */
export function withoutRelay(origin: CallOrigin): CallOrigin {
  return { ...origin, context: { ...origin.context, relay: undefined } };
}

/** A tool that Toolyard itself provides. It passes through the same call path as a server's. */
export interface OwnTool extends Pick<CatalogTool, "definition" | "exposure" | "formerNames"> {
  /** Callable by its exact name, but never listed or found. */
  unlisted?: boolean;
  /** Its trace is a script's, and no script may call it. */
  isScript?: boolean;
  /** What decides its work beside the definition: a script's code. An approval ends when it changes. */
  source?: string;
  run(args: JsonObject, origin: CallOrigin, trace: OpenTrace): Promise<ToolResult>;
  /** What a script gets in place of the whole result, and its TypeScript type. */
  inScripts?: { type: string; value(result: ToolResult): unknown };
}
