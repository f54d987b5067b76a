import { createContext, use } from "react";

export const NonceContext = createContext("");

/** What a `<style>` made at run time needs to pass the content security policy, as CodeMirror's do. */
export function useNonce(): string {
  return use(NonceContext);
}
