import { useSearchParams } from "next/navigation";
import { useEffect, useRef } from "react";
import { tracePath } from "../client/paths.ts";
import { setQueryParams } from "../client/use-query-param.ts";

/** A place that is further back than this was typed, or is long gone. */
const ROWS_LOADED_MAX = 5000;

let lastLeft: { id: number; address: string } | undefined;

/** Writes the trace that is being opened into the list's own address, so that Back returns to its row. */
export function leaveListAt(id: number): void {
  setQueryParams({ at: String(id) });
  lastLeft = { id, address: location.pathname + location.search };
}

/** The list that this trace was opened from, with its filters and its place. */
export function listPathOf(id: number): string {
  return lastLeft?.id === id ? lastLeft.address : "/traces";
}

interface List {
  /** Newest first. */
  traces: readonly { id: number }[] | undefined;
  isBusy: boolean;
  loadOlder?(): void;
}

/** Loads the list as far as the row that the address names, or the next one if that is gone, and moves to it. */
export function useListPlace({ traces, isBusy, loadOlder }: List): void {
  // Read once: the name is also written just before the page is left.
  const place = useRef(useSearchParams().get("at"));
  useEffect(() => {
    if (!place.current || !traces || isBusy) return;
    const row = traces.find(({ id }) => id <= Number(place.current));
    if (!row && loadOlder && traces.length < ROWS_LOADED_MAX) return loadOlder();
    const link = row && document.querySelector<HTMLElement>(`a[href="${tracePath(row.id)}"]`);
    link?.focus({ preventScroll: true });
    link?.scrollIntoView({ block: "center" });
    place.current = null;
    setQueryParams({ at: null });
  }, [traces, isBusy, loadOlder]);
}
