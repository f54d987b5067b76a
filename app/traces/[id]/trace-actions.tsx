import { Download, Lock, Play, Save, Trash2, Users } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { hasProjectRole } from "../../../server/domain/people.ts";
import { OWN_SCOPE } from "../../../server/domain/scope.ts";
import { scopePath } from "../../client/paths.ts";
import { useSession } from "../../client/session.ts";
import { useAction } from "../../client/use-api.ts";
import { Button, ButtonLink, IconButton } from "../../components/button.tsx";
import { ConfirmRequest } from "../../components/dialog.tsx";
import { toast } from "../../components/toast.tsx";
import { ScriptSheet } from "../../s/[scope]/scripts/script-sheet.tsx";
import { listPathOf } from "../list-place.ts";
import { isScriptable, type ReadableTrace, scriptOf, traceApi } from "../view/use-trace.ts";

export function TraceActions({ trace }: { trace: ReadableTrace }): ReactNode {
  const [isSaving, setSaving] = useState(false);
  const scope = useSession().scopes.find(({ slug }) => slug === trace.scope);
  const share = useAction(
    (shared: boolean) => traceApi.shared.$put({ param: { id: String(trace.id) }, json: { shared } }),
    {
      onDone: ({ shared }) =>
        toast(
          shared
            ? `Members of ${scope?.name} can now read this trace at this address.`
            : "Only you can read this trace now.",
        ),
    },
  );
  const router = useRouter();
  const [isDeleting, setDeleting] = useState(false);
  const slug = scope?.slug ?? OWN_SCOPE;
  return (
    <>
      {trace.isOwn && trace.outcome !== "running" && (
        <IconButton icon={Trash2} label="Delete trace" onClick={() => setDeleting(true)} />
      )}
      <a className="button secondary" download={`trace-${trace.id}.json`} href={`/api/v1/traces/${trace.id}`}>
        <Download />
        Export
      </a>
      {trace.isOwn && slug !== OWN_SCOPE && (
        <Button icon={trace.shared ? Lock : Users} pending={share.pending} onClick={() => share.run(!trace.shared)}>
          {trace.shared ? "Stop sharing" : "Share with project"}
        </Button>
      )}
      {trace.kind !== "search" && isScriptable(trace) && !trace.detail.source?.cut && (
        <Button icon={Save} onClick={() => setSaving(true)}>
          Save as tool
        </Button>
      )}
      {isScriptable(trace) && (
        <ButtonLink variant="primary" icon={Play} href={`${scopePath(slug, "playground")}?trace=${trace.id}`}>
          Open in playground
        </ButtonLink>
      )}
      {isDeleting && (
        <ConfirmRequest
          title="Delete this trace?"
          confirmLabel="Delete"
          request={() => traceApi.$delete({ param: { id: String(trace.id) } })}
          refresh={false}
          onDone={() => (toast("Trace deleted."), router.replace(listPathOf(trace.id)))}
          onClose={() => setDeleting(false)}
        >
          Its source, arguments and results go with it, and this cannot be undone. Backups that were already made keep
          their copy.
        </ConfirmRequest>
      )}
      {isSaving && (
        <ScriptSheet
          scope={hasProjectRole(scope?.role, "editor") ? slug : OWN_SCOPE}
          start={{ code: scriptOf(trace) }}
          onClose={() => setSaving(false)}
        />
      )}
    </>
  );
}
