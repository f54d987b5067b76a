import { type InfiniteData, keepPreviousData, useInfiniteQuery, useQueryClient } from "@tanstack/react-query";
import { useSearchParams } from "next/navigation";
import { useState } from "react";
import { answerOf } from "../../server/domain/api-answer.ts";
import { type Answer, api } from "../client/api.ts";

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
] as const;

export type Filters = Partial<Record<(typeof FILTER_NAMES)[number], string>>;
type TracePage = Answer<typeof api.traces.$get>;
type TraceQuery = Parameters<typeof api.traces.$get>[0]["query"];
export type ListedTrace = TracePage["traces"][number];

interface TraceList {
  filters: Filters;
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

/** The traces that the URL's filters ask for. Going back in time pauses the list, so that rows stay where they are. */
export function useTraceList(): TraceList {
  const client = useQueryClient();
  const params = useSearchParams();
  const filters: Filters = Object.fromEntries(
    FILTER_NAMES.flatMap((name) => (params.get(name) ? [[name, params.get(name)]] : [])),
  );
  const filterKey = JSON.stringify(filters);
  const [pausedAt, setPausedAt] = useState<string>();
  if (pausedAt !== undefined && pausedAt !== filterKey) setPausedAt(undefined);
  const isLive = pausedAt !== filterKey;
  const queryKey = ["trace-list", filterKey];
  const query = useInfiniteQuery({
    queryKey,
    // The API refuses a filter that it does not know, and the page shows why.
    queryFn: ({ pageParam: before }) =>
      answerOf(api.traces.$get({ query: { ...filters, before, limit: String(PAGE_SIZE) } as TraceQuery })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ traces }) => (traces.length === PAGE_SIZE ? String(traces.at(-1)?.id) : undefined),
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
  return {
    ...{ filters, isLive, setLive, error: query.error },
    traces: query.data?.pages.flatMap((page) => page.traces),
    health: query.data?.pages[0],
    retry: () => void query.refetch(),
    loadOlder: query.hasNextPage ? loadOlder : undefined,
    isLoadingOlder: query.isFetchingNextPage,
  };
}
