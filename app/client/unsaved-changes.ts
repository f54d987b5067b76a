import { useEffect, useSyncExternalStore } from "react";

const unsaved = new Set<symbol>();
const watchers = new Set<() => void>();

function watch(onChange: () => void): () => void {
  watchers.add(onChange);
  return () => watchers.delete(onChange);
}

/** Whether anything on the page holds typed work. */
export function hasUnsavedChanges(): boolean {
  return unsaved.size > 0;
}

export function useHasUnsavedChanges(): boolean {
  return useSyncExternalStore(watch, hasUnsavedChanges, () => false);
}

/** Call before `router.push`. Links, the back button and closing the tab ask by themselves. */
export function confirmLeaving(): boolean {
  if (unsaved.size > 0 && !confirm("You have unsaved changes. Leave and lose them?")) return false;
  unsaved.clear();
  return true;
}

/** Warns before the page is left while `isDirty`. A change of the query alone is not leaving. */
export function useUnsavedChanges(isDirty: boolean): void {
  useEffect(() => {
    if (!isDirty) return;
    const id = Symbol();
    const listening = new AbortController();
    const { signal } = listening;
    const guard = (event: Event, url: string): void => {
      if (new URL(url).pathname === location.pathname || confirmLeaving()) return;
      event.preventDefault();
      event.stopPropagation();
    };
    unsaved.add(id);
    for (const onChange of watchers) onChange();
    addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault(), { signal });
    addEventListener(
      "click",
      (event) => {
        const link = event.target instanceof Element ? event.target.closest<HTMLAnchorElement>("a[href]") : null;
        if (link && !link.target && !link.download && !event.metaKey && !event.ctrlKey) guard(event, link.href);
      },
      { signal, capture: true },
    );
    window.navigation?.addEventListener(
      "navigate",
      (event) => event.navigationType === "traverse" && event.cancelable && guard(event, event.destination.url),
      { signal },
    );
    return () => {
      unsaved.delete(id);
      for (const onChange of watchers) onChange();
      listening.abort();
    };
  }, [isDirty]);
}
