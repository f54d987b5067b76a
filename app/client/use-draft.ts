import { useState } from "react";
import { formatJson } from "./format.ts";
import { useUnsavedChanges } from "./unsaved-changes.ts";

export interface Draft<Value> {
  value: Value;
  set(value: Value): void;
  isDirty: boolean;
  /** Set when the saved value changed under the edit. */
  conflict?: { theirs: string; mine: string };
  discard(): void;
  /** Call once `sent` is saved. What was typed meanwhile stays. */
  settle(sent: Value): void;
}

/** An unsaved edit of a value that updates live. Two values are the same when `print` gives the same text. */
export function useDraft<Value>(saved: Value, print: (value: Value) => string = formatJson): Draft<Value> {
  const [edit, setEdit] = useState<{ base: string; value: Value }>();
  const theirs = print(saved);
  const mine = edit ? print(edit.value) : theirs;
  // An edit that changed nothing has nothing to defend, so it gives way to a newer version.
  const kept = edit && (edit.base === theirs || mine !== edit.base) ? edit : undefined;
  const isDirty = kept !== undefined && mine !== theirs;
  useUnsavedChanges(isDirty);
  return {
    value: kept ? kept.value : saved,
    set: (value) => setEdit({ base: isDirty ? kept.base : theirs, value }),
    isDirty,
    conflict: isDirty && kept.base !== theirs ? { theirs, mine } : undefined,
    discard: () => setEdit(undefined),
    settle: (sent) => setEdit((now) => (now && now.value !== sent ? { ...now, base: print(sent) } : undefined)),
  };
}
