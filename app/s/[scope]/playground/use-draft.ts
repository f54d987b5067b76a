import { useState } from "react";

export interface Draft {
  code: string;
  /** JSON text, or empty. */
  args: string;
}

/** Edits that outlive a reload. Setting nothing goes back to `start`. */
export function useDraft(storage: Storage, key: string, start: Draft): [Draft, (change?: Partial<Draft>) => void] {
  const [edits, setEdits] = useState(() => JSON.parse(storage.getItem(key) ?? "{}") as Partial<Draft>);
  function edit(change?: Partial<Draft>): void {
    const next = change ? { ...edits, ...change } : {};
    setEdits(next);
    storage.setItem(key, JSON.stringify(next));
  }
  return [{ ...start, ...edits }, edit];
}
