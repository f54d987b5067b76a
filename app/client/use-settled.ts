import { useEffect, useState } from "react";

const TYPING_PAUSE_MS = 250;

/** The value as it was at the last pause in typing, for requests that are too dear to send at each key. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
