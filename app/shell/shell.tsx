import { Command, Menu } from "lucide-react";
import { useParams } from "next/navigation";
import { type ReactNode, useEffect, useState } from "react";
import { api } from "../client/api.ts";
import { useLiveUpdates } from "../client/live-updates.ts";
import { scopeLabel, type Session, SessionContext } from "../client/session.ts";
import { useHasUnsavedChanges } from "../client/unsaved-changes.ts";
import { useApi } from "../client/use-api.ts";
import { ButtonLink, IconButton } from "../components/button.tsx";
import { Dialog } from "../components/dialog.tsx";
import { Page } from "../components/page-frame.tsx";
import { Empty, Loading } from "../components/states.tsx";
import { NewProject } from "./new-project.tsx";
import { OpenScope } from "./open-scope.ts";
import { Palette } from "./palette.tsx";
import { Sidebar } from "./sidebar.tsx";

/** Everything around a page. It shows the page once it knows who is signed in. */
export function Shell({ children }: { children: ReactNode }): ReactNode {
  const { isDown, isSignedOut } = useLiveUpdates();
  const isEditing = useHasUnsavedChanges();
  const me = useApi(["me"], ["people"], () => api.me.$get()).data;
  const scopes = useApi(["scopes"], ["people", "servers", "settings"], () => api.scopes.$get()).data?.scopes;
  const wanted = useParams<{ scope?: string }>().scope;
  const [lastSlug, setLastSlug] = useState(wanted);
  if (wanted && wanted !== lastSlug) setLastSlug(wanted);
  const scope = scopes?.find(({ slug }) => slug === (wanted ?? lastSlug)) ?? scopes?.[0];
  const opened = scope?.slug === wanted ? wanted : undefined;

  return (
    <>
      {isDown && (
        <div className="offline" role="alert" data-tone="danger">
          Toolyard is not answering. Start it with <code>toolyard serve</code>, and this page carries on by itself.
        </div>
      )}
      {isSignedOut && isEditing && (
        <div className="offline" role="alert" data-tone="danger">
          You are signed out. To keep your unsaved changes,{" "}
          <a className="link" href="/signin" target="_blank">
            sign in from another tab
          </a>
          , and then save them here.
        </div>
      )}
      {me && scopes && scope ? (
        <Frame session={{ ...me, scopes, scope }}>
          {opened && !isDown && <OpenScope />}
          {wanted && !opened ? <UnknownProject /> : children}
        </Frame>
      ) : (
        <main className="centered">
          <Loading />
        </main>
      )}
    </>
  );
}

function UnknownProject(): ReactNode {
  return (
    <Page title="Project not found">
      <Empty title="You have no project at this address" action={<ButtonLink href="/">Go to my servers</ButtonLink>}>
        It may have been deleted, or you may not be a member. One of its managers can add you.
      </Empty>
    </Page>
  );
}

function Frame({ session, children }: { session: Session; children: ReactNode }): ReactNode {
  const [overlay, setOverlay] = useState<"palette" | "drawer" | "project">();
  const close = (): void => setOverlay(undefined);
  const openers = { onPalette: () => setOverlay("palette"), onNewProject: () => setOverlay("project") };

  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      setOverlay((shown) => (shown === "palette" ? undefined : "palette"));
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  return (
    <SessionContext value={session}>
      <div className="shell">
        <aside aria-label="Sidebar">
          <a href="#content" className="skip-link button secondary">
            Skip to content
          </a>
          <Sidebar {...openers} />
        </aside>
        <header className="top-bar">
          <IconButton icon={Menu} label="Open menu" onClick={() => setOverlay("drawer")} />
          <strong className="grow truncate">{scopeLabel(session.scope)}</strong>
          <IconButton icon={Command} label="Go to…" onClick={openers.onPalette} />
        </header>
        <main id="content" tabIndex={-1}>
          {children}
        </main>
      </div>
      {overlay === "drawer" && (
        <Dialog title="Menu" kind="drawer" onClose={close}>
          <div onClick={({ target }) => target instanceof Element && target.closest("a") && close()}>
            <Sidebar {...openers} />
          </div>
        </Dialog>
      )}
      {overlay === "palette" && <Palette onClose={close} onNewProject={openers.onNewProject} />}
      {overlay === "project" && <NewProject onClose={close} />}
    </SessionContext>
  );
}
