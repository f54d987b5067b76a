import { useEffect } from "react";
import { scopeApi } from "../client/api.ts";
import { useScope, useServers } from "../client/session.ts";

/** While rendered, it connects the scope's servers in the background: at first, and again after each edit. */
export function OpenScope(): null {
  const { slug: scope } = useScope();
  const versions = useServers()
    .data?.servers.map(({ name, revision, state }) => [name, revision, state === "disabled"])
    .join();
  useEffect(() => {
    // A failure here is a lost backend, which the banner reports.
    if (versions) scopeApi.open.$post({ param: { scope } }).catch(() => {});
  }, [scope, versions]);
  return null;
}
