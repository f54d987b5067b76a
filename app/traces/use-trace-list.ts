import { type InfiniteData, keepPreviousData, useInfiniteQuery, useQueryClient } from "@tanstack/react-query";
import { useSearchParams } from "next/navigation";
import { useState } from "react";
import { answerOf } from "../../server/domain/api-answer.ts";
import { type Answer, api } from "../client/api.ts";
import { useListPlace } from "./list-place.ts";

const PAGE_SIZE = 50;
export const FILTER_NAMES = [
  "text",
  "outcome",
  "kind",
  "scope",
  "client",
  "server",
  "tool",
  "folder",
  "session",
  "keyLabel",
] as const;

export type Filters = Partial<Record<(typeof FILTER_NAMES)[number], string>>;
type TracePage = Answer<typeof api.traces.$get>;
type TraceQuery = Parameters<typeof api.traces.$get>[0]["query"];
export type ListedTrace = TracePage["traces"][number];

interface TraceList {
  /** Undefined until the first page is there. */
  traces: ListedTrace[] | undefined;
  health: Omit<TracePage, "traces"> | undefined;
  error: Error | null;
  retry(): void;
  isLive: boolean;
  setLive(isLive: boolean): void;
  /** Absent at the end of the list. */
  loadOlder?(): void;
  isLoadingOlder: boolean;
}

export function useFilters(): Filters {
  const params = useSearchParams();
  return Object.fromEntries(FILTER_NAMES.flatMap((name) => (params.get(name) ? [[name, params.get(name)]] : [])));
}

/** Newest first. Going back in time pauses the list, so that rows stay where they are. */
export function useTraceList(filters: Filters, pageSize = PAGE_SIZE): TraceList {
  const client = useQueryClient();
  const filterKey = JSON.stringify(filters);
  const [pausedAt, setPausedAt] = useState<string>();
  if (pausedAt !== undefined && pausedAt !== filterKey) setPausedAt(undefined);
  const isLive = pausedAt !== filterKey;
  const queryKey = ["trace-list", filterKey, pageSize];
  const query = useInfiniteQuery({
    queryKey,
    // The API refuses a filter that it does not know, and the page shows why.
    queryFn: ({ pageParam: before }) =>
      answerOf(api.traces.$get({ query: { ...filters, before, limit: String(pageSize) } as TraceQuery })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ traces }) => (traces.length === pageSize ? String(traces.at(-1)?.id) : undefined),
    meta: { topics: ["traces"] },
    enabled: isLive,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  function setLive(live: boolean): void {
    if (live)
      client.setQueryData<InfiniteData<TracePage>>(
        queryKey,
        (data) => data && { pages: data.pages.slice(0, 1), pageParams: data.pageParams.slice(0, 1) },
      );
    setPausedAt(live ? undefined : filterKey);
  }
  function loadOlder(): void {
    setLive(false);
    void query.fetchNextPage();
  }
  const list = {
    ...{ isLive, setLive, error: query.error },
    traces: query.data?.pages.flatMap((page) => page.traces),
    health: query.data?.pages[0],
    retry: () => void query.refetch(),
    loadOlder: query.hasNextPage ? loadOlder : undefined,
    isLoadingOlder: query.isFetchingNextPage,
  };
  useListPlace({ ...list, isBusy: query.isFetching || query.isError });
  return list;
}
