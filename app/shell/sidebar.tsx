import { Check, ChevronsUpDown, Command, LogOut, Monitor, Moon, Plus, Sun } from "lucide-react";
import { usePathname } from "next/navigation";
import { type ReactNode, useState } from "react";
import { messageOf } from "../../server/domain/errors.ts";
import { signOut } from "../client/auth.ts";
import { scopePath } from "../client/paths.ts";
import { scopeLabel, useSession } from "../client/session.ts";
import { confirmLeaving } from "../client/unsaved-changes.ts";
import { IconButton } from "../components/button.tsx";
import { Link } from "../components/link.tsx";
import { Menu, MenuItem, MenuLink } from "../components/menu.tsx";
import { toast } from "../components/toast.tsx";
import { ApprovalCount } from "../s/[scope]/approvals/approval-count.tsx";
import { Logo } from "./logo.tsx";
import { useNavigation } from "./navigation.ts";
import { applyTheme, currentTheme, THEMES } from "./theme.ts";

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };

export function Sidebar({ onPalette, onNewProject }: { onPalette(): void; onNewProject(): void }): ReactNode {
  const { person, scope, scopes } = useSession();
  const path = usePathname();
  const [theme, setTheme] = useState(currentTheme);
  const isCurrent = (href: string): boolean =>
    path === href || (href !== scopePath(scope.slug) && path.startsWith(`${href}/`));
  const leave = (): void => void signOut().catch((error: unknown) => toast(messageOf(error), { tone: "danger" }));
  return (
    <div className="sidebar">
      <Menu
        label={`Switch scope: ${scopeLabel(scope)}`}
        className="nav-item scope-switch"
        trigger={
          <>
            <Logo />
            <span className="grow truncate">{scopeLabel(scope)}</span>
            <ChevronsUpDown />
          </>
        }
      >
        {scopes.map((other) => (
          <MenuLink key={other.slug} href={scopePath(other.slug)}>
            <span className="grow truncate">{scopeLabel(other)}</span>
            {other.slug === scope.slug && <Check />}
          </MenuLink>
        ))}
        <hr />
        <MenuItem onClick={onNewProject}>
          <Plus /> Create project
        </MenuItem>
      </Menu>
      <button type="button" className="nav-item" onClick={onPalette} aria-keyshortcuts="Control+K Meta+K">
        <Command />
        <span className="grow">Go to…</span>
        <kbd className="wide-only">{navigator.platform.startsWith("Mac") ? "⌘K" : "Ctrl K"}</kbd>
      </button>
      <nav aria-label="Main">
        {useNavigation().map(({ title = "", pages }) => (
          <div key={title}>
            {title && <div className="nav-title">{title}</div>}
            {pages.map(({ label, href, icon: Icon }) => (
              <Link key={href} href={href} className="nav-item" aria-current={isCurrent(href) ? "page" : undefined}>
                <Icon />
                {label}
                {href === scopePath(scope.slug, "approvals") && <ApprovalCount />}
              </Link>
            ))}
          </div>
        ))}
      </nav>
      <div className="sidebar-foot">
        <span className="grow truncate muted">{person.name}</span>
        {THEMES.map((choice) => (
          <IconButton
            key={choice}
            icon={THEME_ICONS[choice]}
            label={`Use the ${choice} theme`}
            aria-pressed={choice === theme}
            onClick={() => (applyTheme(choice), setTheme(choice))}
          />
        ))}
        <IconButton icon={LogOut} label="Sign out" onClick={() => confirmLeaving() && leave()} />
      </div>
    </div>
  );
}
