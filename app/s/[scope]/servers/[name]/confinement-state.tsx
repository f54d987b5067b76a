import type { ReactNode } from "react";
import { type ConfinementState, confinementOf } from "../../../../../server/domain/confinement.ts";
import { OWN_SCOPE } from "../../../../../server/domain/scope.ts";
import { useSession } from "../../../../client/session.ts";
import { useQueryParam } from "../../../../client/use-query-param.ts";
import { Badge } from "../../../../components/badge.tsx";
import { WaiverNotice } from "../confinement-fields.tsx";
import { useServer } from "./server-context.ts";

/** How the server is confined for the person who is looking, and for everyone whom it runs for. */
function useConfinement(): { mine: ConfinementState; theirs: ConfinementState } {
  const { transport, definedIn, options } = useServer().server;
  const { person } = useSession();
  const inProject = definedIn !== OWN_SCOPE;
  if (transport !== "stdio" || (inProject && options.runsOn !== "host")) return { mine: "none", theirs: "none" };
  const mine = confinementOf(person, inProject, options);
  return { mine, theirs: inProject ? confinementOf({ role: "member" }, inProject, options) : mine };
}

export function ConfinementBadge(): ReactNode {
  const { mine, theirs } = useConfinement();
  if (theirs === "none" || theirs === "waived") return null;
  return <Badge tone="success">{mine === "none" ? "Confined for members" : "Confined"}</Badge>;
}

export function ConfinementNotice(): ReactNode {
  const { theirs } = useConfinement();
  // The settings have the same notice, beside the choice.
  const [tab] = useQueryParam("tab");
  return theirs === "waived" && tab !== "settings" && <WaiverNotice />;
}
