import { Activity, Folder, type LucideIcon, Plus, Server, Users, Wrench } from "lucide-react";
import { useRouter } from "next/navigation";
import { type KeyboardEvent, type ReactNode, useId, useState } from "react";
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
  const id = useId();
  const [query, setQuery] = useState("");
  const [active, setActive] = useState(0);
  const shown = matching(useEntries(onNewProject), query);

  function choose({ target }: Entry): void {
    onClose();
    if (typeof target !== "string") target();
    else if (target.split("?")[0] === location.pathname || confirmLeaving()) router.push(target);
  }
  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || shown.length === 0 || event.nativeEvent.isComposing) return;
    event.preventDefault();
    if (step === 0) return shown[active] && choose(shown[active]);
    const next = (active + step + shown.length) % shown.length;
    setActive(next);
    document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
  }

  return (
    <Dialog title="Command palette" kind="palette" onClose={onClose}>
      <input
        className="input"
        role="combobox"
        aria-label="Go to a page, server or tool"
        aria-expanded
        aria-controls={id}
        aria-activedescendant={shown[active] && `${id}-${active}`}
        placeholder="Go to a page, server or tool…"
        value={query}
        onChange={(event) => (setQuery(event.target.value), setActive(0))}
        onKeyDown={onKeyDown}
      />
      <div id={id} role="listbox" aria-label="Matches">
        {shown.map((entry, index) => (
          <div
            key={index}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === active}
            onMouseMove={() => setActive(index)}
            onClick={() => choose(entry)}
          >
            <entry.icon />
            <span className="grow truncate">{entry.label}</span>
            <span className="hint">{entry.note}</span>
          </div>
        ))}
      </div>
      {shown.length === 0 && <p className="loading">Nothing has that name.</p>}
    </Dialog>
  );
}
