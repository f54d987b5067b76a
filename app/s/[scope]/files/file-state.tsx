import { type ReactNode, useState } from "react";
import { scopeApi } from "../../../client/api.ts";
import { useSession } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { StatusDot } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { ConfirmRequest } from "../../../components/dialog.tsx";
import { Notices } from "../../../components/notice.tsx";
import { CONDITIONS, type ShownLink } from "./shown-link.ts";

export function FileState({ link }: { link: ShownLink }): ReactNode {
  const { isOwner } = useSession();
  const [asking, setAsking] = useState<"unlink" | "rewrite">();
  const param = { scope: link.scope };
  const close = (): void => setAsking(undefined);
  const write = useAction(() => scopeApi.link.write.$post({ param, json: {} }));
  const { tone, label } = CONDITIONS[link.condition];
  // Conflicts and proposals have a section of their own.
  const unshown = (sentences: string[]): string[] =>
    sentences.filter((sentence) => !link.aboutDifferences.includes(sentence));
  return (
    <section className="card padded stack" aria-label="The linked file">
      <div className="row top files-head">
        <div className="grow stack tight">
          <span className="mono files-path">{link.file}</span>
          <div className="row">
            <StatusDot tone={tone}>{label}</StatusDot>
            {link.trust?.state === "trusted" && <StatusDot tone="success">Pi trusts this folder</StatusDot>}
          </div>
        </div>
        {isOwner && (
          <div className="row">
            {link.condition === "not-written" && (
              <Button pending={write.pending} onClick={() => write.run()}>
                Write it now
              </Button>
            )}
            {link.canRewrite && <Button onClick={() => setAsking("rewrite")}>Write it again</Button>}
            <Button onClick={() => setAsking("unlink")}>Unlink</Button>
          </div>
        )}
      </div>
      <Notices tone="danger" texts={unshown(link.problems)} />
      <Notices tone="warning" texts={unshown(link.notices)} />
      <p className="hint">
        A running Pi does not notice changes to this file. Type <code>/reload</code> in it.
      </p>
      {asking === "unlink" && (
        <ConfirmRequest
          title="Unlink this file?"
          confirmLabel="Unlink"
          request={() => scopeApi.link.$delete({ param })}
          onClose={close}
        >
          The file and Toolyard each keep their servers, and stop following each other. Pi connects directly to the
          servers that went through Toolyard, and its keys for them are revoked.
        </ConfirmRequest>
      )}
      {asking === "rewrite" && (
        <ConfirmRequest
          title="Write the file again?"
          confirmLabel="Write it again"
          request={() => scopeApi.link.write.$post({ param, json: { rewrite: true } })}
          onClose={close}
        >
          Toolyard&apos;s servers replace whatever cannot be read. The present text is kept, so you can undo this under
          Writes.
        </ConfirmRequest>
      )}
    </section>
  );
}
