import { Autocomplete } from "@base-ui/react/autocomplete";
import { Activity, Folder, type LucideIcon, Plus, Server, Users, Wrench } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { scopeApi } from "../client/api.ts";
import { scopePath, serverPath } from "../client/paths.ts";
import { scopeLabel, useScope, useServers, useSession } from "../client/session.ts";
import { confirmLeaving } from "../client/unsaved-changes.ts";
import { useApi } from "../client/use-api.ts";
import { Dialog } from "../components/dialog.tsx";
import { useNavigation } from "./navigation.ts";

const SHOWN_MAX = 50;

interface Entry {
  label: string;
  /** Its kind, or a tool's server. */
  note: string;
  icon: LucideIcon;
  target: string | (() => void);
}

function useEntries(onNewProject: () => void): Entry[] {
  const { scopes, isAdmin } = useSession();
  const { slug: scope, canEdit } = useScope();
  const pages = [
    ...useNavigation().flatMap((group) => group.pages),
    { label: "Failed calls", href: "/traces?outcome=error", icon: Activity },
    ...(isAdmin
      ? [
          { label: "Sign-in providers", href: "/team?tab=providers", icon: Users },
          { label: "Audit log", href: "/team?tab=audit", icon: Users },
        ]
      : []),
  ];
  const servers = useServers().data?.servers ?? [];
  const tools =
    useApi(["tools", scope], ["servers", "status"], () => scopeApi.tools.$get({ param: { scope }, query: {} })).data
      ?.tools ?? [];
  const action = (label: string, target: Entry["target"]): Entry => ({ label, note: "Action", icon: Plus, target });
  return [
    ...(canEdit ? [action("Add server", scopePath(scope, "servers/new"))] : []),
    action("Create key", scopePath(scope, "connect")),
    action("Create project", onNewProject),
    ...servers.map(({ name }) => ({ label: name, note: "Server", icon: Server, target: serverPath(scope, name) })),
    ...pages.map(({ label, href, icon }) => ({ label, note: "Page", icon, target: href })),
    ...scopes.map((other) => ({
      label: scopeLabel(other),
      note: "Scope",
      icon: Folder,
      target: scopePath(other.slug),
    })),
    // The gateway's own tools have no page.
    ...tools
      .filter(({ server }) => server)
      .map(({ server, name }) => ({
        label: name,
        note: server,
        icon: Wrench,
        target: serverPath(scope, server, { tool: name }),
      })),
  ];
}

/** Entries that hold every word, those that start with the query first. */
function matching(entries: Entry[], query: string): Entry[] {
  const typed = query.trim().toLowerCase();
  const words = typed.split(/\s+/);
  const leads = ({ label }: Entry): number => Number(label.toLowerCase().startsWith(typed));
  return entries
    .filter(({ label, note }) => words.every((word) => `${label} ${note}`.toLowerCase().includes(word)))
    .sort((a, b) => leads(b) - leads(a))
    .slice(0, SHOWN_MAX);
}

export function Palette({ onClose, onNewProject }: { onClose(): void; onNewProject(): void }): ReactNode {
  const router = useRouter();
  const [query, setQuery] = useState("");
  const shown = matching(useEntries(onNewProject), query);

  function choose({ target }: Entry): void {
    onClose();
    if (typeof target !== "string") target();
    else if (target.split("?")[0] === location.pathname || confirmLeaving()) router.push(target);
  }

  return (
    <Dialog title="Command palette" kind="palette" onClose={onClose}>
      <Autocomplete.Root
        inline
        open
        onOpenChange={(_, { reason }) => reason === "escape-key" && onClose()}
        mode="none"
        autoHighlight="always"
        keepHighlight
        items={shown}
        value={query}
        onValueChange={setQuery}
      >
        <Autocomplete.Input
          className="input"
          aria-label="Go to a page, server or tool"
          placeholder="Go to a page, server or tool…"
        />
        <Autocomplete.List aria-label="Matches">
          {(entry: Entry, index) => (
            <Autocomplete.Item key={index} index={index} value={entry} onClick={() => choose(entry)}>
              <entry.icon />
              <span className="grow truncate">{entry.label}</span>
              <span className="hint">{entry.note}</span>
            </Autocomplete.Item>
          )}
        </Autocomplete.List>
      </Autocomplete.Root>
      {shown.length === 0 && <p className="loading">Nothing has that name.</p>}
    </Dialog>
  );
}
