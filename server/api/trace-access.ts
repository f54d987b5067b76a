import { ToolyardError } from "../domain/errors.ts";

import { type StoredTrace, type TraceDetail, type TraceListItem, withoutPrivateParts } from "../domain/traces.ts";
import type { Documents } from "../store/documents.ts";
import type { Identity } from "./credentials.ts";
import type { Services } from "./services.ts";

type TraceParts = Pick<Services, "store" | "traces" | "scopes">;

export interface SeenTrace {
  item: TraceListItem;
  /** Null for a manager, until the trace's caller shares it. */
  detail: TraceDetail | null;
  isOwn: boolean;
  shared: boolean;
}

export function traceShares({ store }: TraceParts): Documents<true> {
  return store.documents("trace-share");
}

export function noSuchTrace(): ToolyardError {
  return new ToolyardError(
    "not_found",
    "There is no such trace for you to read. It may have been deleted, or passed the retention limit.",
  );
}

/** As much of a trace as the caller may see. A key must be one that manages that trace's scope. */
export async function seenTrace(
  services: TraceParts,
  { caller: { person, key, scopeId }, via }: Identity,
  id: string | number,
): Promise<SeenTrace> {
  const trace = /^\d{1,16}$/.test(String(id)) ? await services.traces.get(Number(id)) : undefined;
  if (!trace || (key && via !== "machine" && (!key.manage || trace.item.scopeId !== scopeId))) throw noSuchTrace();
  const { item, detail } = trace;
  const scope = services.scopes.get(item.scopeId);
  const role = scope && services.scopes.roleOf(person, scope);
  const isOwn = item.userId === person.id;
  const shared = (await traceShares(services).get(String(item.id))) ?? false;
  if (isOwn) return { item, detail, isOwn, shared };
  if (shared && role) return { item: { ...item, folder: undefined, session: undefined }, detail, isOwn, shared };
  if (role !== "manager") throw noSuchTrace();
  return { item: withoutPrivateParts(item), detail: null, isOwn, shared };
}

export async function ownTrace(services: TraceParts, identity: Identity, id: string | number): Promise<StoredTrace> {
  const { item, detail, isOwn } = await seenTrace(services, identity, id);
  if (!isOwn || !detail) throw noSuchTrace();
  return { item, detail };
}
