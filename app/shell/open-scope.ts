import { scopeApi } from "../client/api.ts";
import { useScope } from "../client/session.ts";
import { useApi } from "../client/use-api.ts";

/** While rendered, it connects the scope's servers in the background: at first, and after a change that stops one. */
export function OpenScope(): null {
  const { slug: scope } = useScope();
  useApi(["open", scope], ["servers", "secrets"], () => scopeApi.open.$post({ param: { scope } }));
  return null;
}
