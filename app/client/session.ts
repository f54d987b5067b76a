import type { UseQueryResult } from "@tanstack/react-query";
import { createContext, use } from "react";
import { hasProjectRole, mayRunPrograms } from "../../server/domain/people.ts";
import { OWN_SCOPE } from "../../server/domain/scope.ts";
import { type Answer, type api, scopeApi } from "./api.ts";
import { useApi } from "./use-api.ts";

type Me = Answer<typeof api.me.$get>;
export type ScopeSummary = Answer<typeof api.scopes.$get>["scopes"][number];

export interface Session extends Me {
  scopes: ScopeSummary[];
  /** The scope in the URL, or the one last visited. */
  scope: ScopeSummary;
}

export const SessionContext = createContext<Session | undefined>(undefined);

/** Who is signed in. The shell shows no page until that is known. */
export function useSession(): Session & { isAdmin: boolean; isOwner: boolean } {
  const session = use(SessionContext);
  if (!session) throw new Error("useSession needs the shell around it.");
  return { ...session, isAdmin: mayRunPrograms(session.person), isOwner: session.person.role === "owner" };
}

export function useScope(): ScopeSummary & { isProject: boolean; canEdit: boolean; canManage: boolean } {
  const { scope } = useSession();
  return {
    ...scope,
    isProject: scope.slug !== OWN_SCOPE,
    canEdit: hasProjectRole(scope.role, "editor"),
    canManage: hasProjectRole(scope.role, "manager"),
  };
}

export function scopeLabel({ slug, name }: ScopeSummary): string {
  return slug === OWN_SCOPE ? "My servers" : name;
}

export function useServers(): UseQueryResult<Answer<typeof scopeApi.servers.$get>> {
  const { slug: scope } = useScope();
  return useApi(["servers", scope], ["servers", "status", "links", "sign-ins"], () =>
    scopeApi.servers.$get({ param: { scope } }),
  );
}
