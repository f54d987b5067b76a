import {
  Activity,
  Bot,
  Braces,
  CircleUser,
  Coins,
  FileJson,
  History,
  House,
  KeyRound,
  type LucideIcon,
  Play,
  Plug,
  Search,
  Server,
  Settings,
  ShieldCheck,
  SlidersHorizontal,
  Users,
} from "lucide-react";
import { scopePath } from "../client/paths.ts";
import { useScope, useSession } from "../client/session.ts";

export interface Destination {
  label: string;
  href: string;
  icon: LucideIcon;
}

/** The pages that this person can open, for the sidebar and the command palette. */
export function useNavigation(): { title?: string; pages: Destination[] }[] {
  const { isAdmin, isOwner } = useSession();
  const { slug, isProject } = useScope();
  const scoped = (label: string, page: string, icon: LucideIcon): Destination => ({
    label,
    href: scopePath(slug, page),
    icon,
  });
  return [
    {
      pages: [
        scoped("Home", "", House),
        scoped("Servers", "servers", Server),
        ...(isOwner ? [{ label: "Agents", href: "/agents", icon: Bot }] : []),
        scoped("Connect", "connect", Plug),
        { label: "Traces", href: "/traces", icon: Activity },
        scoped("Approvals", "approvals", ShieldCheck),
      ],
    },
    {
      title: "Tools",
      pages: [
        scoped("Search", "search", Search),
        scoped("Context cost", "cost", Coins),
        scoped("Playground", "playground", Play),
        scoped("Scripts", "scripts", Braces),
      ],
    },
    {
      title: "Configuration",
      pages: [
        scoped("Agent files", "files", FileJson),
        scoped("Secrets", "secrets", KeyRound),
        scoped("History", "history", History),
        ...(isProject ? [scoped("Members", "members", Users)] : []),
        scoped(isProject ? "Project settings" : "Codemode settings", "settings", SlidersHorizontal),
      ],
    },
    {
      title: "Toolyard",
      pages: [
        ...(isAdmin
          ? [
              { label: "Team", href: "/team", icon: Users },
              { label: "Settings", href: "/settings", icon: Settings },
            ]
          : []),
        { label: "Account", href: "/account", icon: CircleUser },
      ],
    },
  ];
}
