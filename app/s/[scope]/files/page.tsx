"use client";
import { FileJson, FolderPlus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, scopeApi } from "../../../client/api.ts";
import { scopePath } from "../../../client/paths.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { StatusDot } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { Link } from "../../../components/link.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { Differences } from "./differences.tsx";
import { EntryMode } from "./entry-mode.tsx";
import { FileState } from "./file-state.tsx";
import { FileWrites } from "./file-writes.tsx";
import { LinkFolder } from "./link-folder.tsx";
import { PiSettings } from "./pi-settings.tsx";
import { CONDITIONS } from "./shown-link.ts";
import "./files.css";

export default function FilesPage(): ReactNode {
  const { slug, isProject } = useScope();
  const { isOwner } = useSession();
  const [isLinking, setLinking] = useState(false);
  const query = useApi(["link", slug], ["links", "servers"], () => scopeApi.link.$get({ param: { scope: slug } }));
  const linkButton = (variant?: "primary"): ReactNode => (
    <Button icon={FolderPlus} variant={variant} onClick={() => setLinking(true)}>
      Link a folder
    </Button>
  );
  return (
    <Page
      title="Agent files"
      description="Toolyard keeps Pi's mcp.json in step with these servers. You can edit either."
      actions={isOwner && !isProject && linkButton()}
    >
      <Loaded query={query}>
        {({ link }) =>
          link ? (
            <>
              <FileState link={link} />
              <Differences link={link} />
              <EntryMode link={link} />
              {isOwner && <PiSettings key={slug} />}
              {isOwner && <FileWrites />}
            </>
          ) : (
            <NoFile linkButton={linkButton("primary")} />
          )
        }
      </Loaded>
      <OtherFiles />
      {isLinking && <LinkFolder project={isProject ? slug : undefined} onClose={() => setLinking(false)} />}
    </Page>
  );
}

function NoFile({ linkButton }: { linkButton: ReactNode }): ReactNode {
  const { isProject } = useScope();
  const { isOwner } = useSession();
  const linkAgent = useAction(() => api.links.agent.$post());
  const agentButton = (
    <Button variant="primary" pending={linkAgent.pending} onClick={() => linkAgent.run()}>
      Link Pi&apos;s agent folder
    </Button>
  );
  return (
    <Empty icon={FileJson} title="No file is linked" action={isOwner && (isProject ? linkButton : agentButton)}>
      {isOwner
        ? "Link one, and Pi connects to these servers by itself, also while Toolyard is stopped."
        : "Only the owner can link a file on the machine that runs Toolyard. On your own machine, run toolyard login and then toolyard sync."}
    </Empty>
  );
}

function OtherFiles(): ReactNode {
  const { slug } = useScope();
  const { data } = useApi(["links"], ["links", "people"], () => api.links.$get());
  const others = data?.links.filter(({ scope }) => scope !== slug) ?? [];
  if (others.length === 0) return null;
  return (
    <Section title="Other linked files">
      <div className="card divided">
        {others.map(({ scope, file, condition }) => (
          <div key={scope} className="row files-line">
            <Link className="link mono grow files-path" href={scopePath(scope, "files")}>
              {file}
            </Link>
            <StatusDot tone={CONDITIONS[condition].tone}>{CONDITIONS[condition].label}</StatusDot>
          </div>
        ))}
      </div>
    </Section>
  );
}
