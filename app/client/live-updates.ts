import { type Query, type QueryClient, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Topic } from "../../server/store/changes.ts";
import { api, API_ROOT } from "./api.ts";

const RETRY_MS = 1000;

async function refresh(client: QueryClient, changed: (topic: Topic) => boolean): Promise<void> {
  const filter = { predicate: ({ meta }: Query) => (meta?.topics as Topic[] | undefined)?.some(changed) ?? false };
  // A read that is under way may predate the change. Cancelling it would starve a slow page on a busy server.
  const rounds = client.isFetching(filter) > 0 ? 2 : 1;
  for (let round = 0; round < rounds; round++) await client.invalidateQueries(filter, { cancelRefetch: false });
}

/** Follows the backend's changes, and tells whether the backend and the sign-in are still there. */
export function useLiveUpdates(): { isDown: boolean; isSignedOut: boolean } {
  const client = useQueryClient();
  const [status, setStatus] = useState(200);

  useEffect(() => {
    let source: EventSource | undefined;
    let timer: number | undefined;
    const close = (): void => {
      source?.close();
      clearTimeout(timer);
    };
    const open = (): void => {
      close();
      // A browser allows six connections to a host, so tabs in the background give theirs up.
      if (document.hidden) return;
      source = new EventSource(`${API_ROOT}/events`);
      source.onopen = () => {
        setStatus(200);
        void refresh(client, () => true);
      };
      source.onmessage = ({ data }: MessageEvent<string>) => {
        const topics = JSON.parse(data) as Topic[];
        void refresh(client, (topic) => topics.includes(topic));
      };
      source.onerror = () => {
        close();
        timer = window.setTimeout(open, RETRY_MS);
        // A stream does not say why it ended. An ordinary request tells a lost backend from a lost sign-in.
        api.me.$get().then(
          (answer) => setStatus(answer.status),
          () => setStatus(503),
        );
      };
    };
    open();
    document.addEventListener("visibilitychange", open);
    return () => {
      close();
      document.removeEventListener("visibilitychange", open);
    };
  }, [client]);

  return { isDown: status >= 500, isSignedOut: status === 401 };
}
