import { useSearchParams } from "next/navigation";

/** Changes the query in place: no request, and no new history entry. `null` or "" removes a name. */
export function setQueryParams(changes: Record<string, string | null>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
}

/** State that lives in the URL, so that it can be shared. It updates a moment late: do not bind a text input to it. */
export function useQueryParam(name: string, fallback = ""): [string, (value: string) => void] {
  const value = useSearchParams().get(name) ?? fallback;
  return [value, (next) => setQueryParams({ [name]: next === fallback ? null : next })];
}
