import { z } from "zod";
import { ToolyardError } from "../domain/errors.ts";
import type { Identity, Person } from "../domain/people.ts";
import {
  type StoredTrace,
  type TraceDetail,
  type TraceFilter,
  type TraceListItem,
  withoutPrivateParts,
  withoutWhereabouts,
} from "../domain/traces.ts";
import { defineKind } from "../store/kind.ts";
import type { Traces } from "../traces/traces.ts";
import type { TeamParts } from "./assemble-team.ts";

export interface TraceParts extends TeamParts<"store" | "scopes"> {
  traces: Traces;
}

export interface SeenTrace {
  item: TraceListItem;
  /** Null for a manager, until the trace's caller shares it. */
  detail: TraceDetail | null;
  isOwn: boolean;
  shared: boolean;
}

/** By trace id. */
const TRACE_SHARES = defineKind({
  name: "trace-share",
  schema: z.literal(true),
  owner: "person in a scope",
  topic: "traces",
});

export function noSuchTrace(): ToolyardError {
  return new ToolyardError(
    "not_found",
    "There is no such trace for you to read. It may have been deleted, or passed the retention limit.",
  );
}

/** As much of a trace as the caller may see. A key must be one that manages that trace's scope. */
export async function seenTrace(
  parts: TraceParts,
  { caller: { person, key, scopeId }, via }: Identity,
  id: string | number,
): Promise<SeenTrace> {
  const trace = /^\d{1,16}$/.test(String(id)) ? await parts.traces.get(Number(id)) : undefined;
  if (!trace || (key && via !== "machine" && (!key.manage || trace.item.scopeId !== scopeId))) throw noSuchTrace();
  const { item, detail } = trace;
  const scope = parts.scopes.get(item.scopeId);
  const role = scope && parts.scopes.roleOf(person, scope);
  const isOwn = item.userId === person.id;
  const shared = (await parts.store.documents(TRACE_SHARES).get(String(item.id))) ?? false;
  if (isOwn) return { item, detail, isOwn, shared };
  if (shared && role) return { item: withoutWhereabouts(item), detail, isOwn, shared };
  if (role !== "manager") throw noSuchTrace();
  return { item: withoutPrivateParts(item), detail: null, isOwn, shared };
}

export async function ownTrace(parts: TraceParts, identity: Identity, id: string | number): Promise<StoredTrace> {
  const { item, detail, isOwn } = await seenTrace(parts, identity, id);
  if (!isOwn || !detail) throw noSuchTrace();
  return { item, detail };
}

/** The person's own traces, and those of the projects that they manage. */
export function listTraces(
  { traces, scopes }: TraceParts,
  person: Person,
  filter: TraceFilter,
): Promise<TraceListItem[]> {
  const managed = scopes
    .projects()
    .flatMap((project) => (scopes.roleOf(person, project) === "manager" ? project.id : []));
  return traces.list(filter, person.id, managed);
}

export async function deleteTrace(parts: TraceParts, identity: Identity, id: string): Promise<TraceListItem> {
  const { item } = await ownTrace(parts, identity, id);
  await parts.traces.delete(item);
  await parts.store.documents(TRACE_SHARES).delete(String(item.id));
  return item;
}

export async function shareTrace(parts: TraceParts, identity: Identity, id: string, shared: boolean): Promise<void> {
  const { item } = await ownTrace(parts, identity, id);
  if (parts.scopes.get(item.scopeId)?.kind !== "project")
    throw new ToolyardError("conflict", "Only a trace made in a project can be shared.");
  const shares = parts.store.documents(TRACE_SHARES);
  if (shared) await shares.put(String(item.id), true, { userId: item.userId, scopeId: item.scopeId });
  else await shares.delete(String(item.id));
}
