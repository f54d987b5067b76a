import { Ellipsis, History, Plug, Power, PowerOff, RotateCw, Trash2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { describeRefresh } from "../../../../../server/domain/rest-api.ts";
import { serverApi } from "../../../../client/api.ts";
import { scopePath } from "../../../../client/paths.ts";
import { savedToast } from "../../../../client/saved-toast.ts";
import { useScope, useSession } from "../../../../client/session.ts";
import { useAction } from "../../../../client/use-api.ts";
import { Button, ButtonLink } from "../../../../components/button.tsx";
import { ConfirmDialog } from "../../../../components/dialog.tsx";
import { Menu, MenuItem, MenuLink } from "../../../../components/menu.tsx";
import { ReconnectButton } from "../../../../components/reconnect-button.tsx";
import { toast } from "../../../../components/toast.tsx";
import { useHasClient } from "../../connect/use-scope-keys.ts";
import type { Target } from "./exposure-draft.ts";
import { changeLayer } from "./layer-requests.ts";
import { useServer } from "./server-context.ts";
import { UpdateDialog } from "./update-dialog.tsx";

export function ServerActions(): ReactNode {
  const { server, param } = useServer();
  const { isProject, canEdit } = useScope();
  const router = useRouter();
  const hasClient = useHasClient();
  const isDefinedHere = server.definedIn === param.scope;
  const isFinal = !useSession().isAdmin && isDefinedHere && server.transport === "stdio";
  const [isAsking, setAsking] = useState(false);
  const remove = useAction(() => serverApi.$delete({ param }), {
    refresh: false,
    onDone(saved) {
      router.push(scopePath(param.scope, "servers"));
      savedToast(
        isDefinedHere ? `Removed ${server.name}.` : `The project no longer adjusts ${server.name}.`,
        param.scope,
        isFinal ? { ...saved, changeId: undefined } : saved,
      );
    },
  });
  const [checkedAt, setCheckedAt] = useState<number>();
  const refresh = useAction(() => serverApi.openapi.$post({ param }), {
    onDone: (refreshed) => toast(describeRefresh(refreshed)),
  });
  return (
    <>
      {hasClient === false && server.state === "connected" && (
        <ButtonLink icon={Plug} href={scopePath(param.scope, "connect")}>
          Connect a client
        </ButtonLink>
      )}
      {server.state !== "disabled" && server.state !== "elsewhere" && <ReconnectButton icon={RotateCw} param={param} />}
      {isDefinedHere && canEdit && <PowerButton target="entry" isOff={server.entry.enabled === false} />}
      {isDefinedHere && isProject && <PowerButton target="narrowing" isOff={server.narrowing?.enabled === false} />}
      {!isDefinedHere && canEdit && <PowerButton target="override" isOff={server.override?.entry.enabled === false} />}
      <Menu label="More actions" trigger={<Ellipsis />}>
        <MenuLink href={`${scopePath(server.definedIn, "history")}?server=${server.name}`}>
          <History /> History of this server
        </MenuLink>
        {canEdit && server.options.fromRegistry && (
          <MenuItem onClick={() => setCheckedAt(Date.now())}>
            <RotateCw /> Check for a newer version
          </MenuItem>
        )}
        {canEdit && server.entry.openapi?.startsWith("http") && (
          <MenuItem onClick={() => refresh.run()}>
            <RotateCw /> Fetch the document again
          </MenuItem>
        )}
        {canEdit && (isDefinedHere || server.override) && (
          <MenuItem className="toned" data-tone="danger" onClick={() => (isFinal ? setAsking(true) : remove.run())}>
            <Trash2 /> {isDefinedHere ? "Remove server" : "Remove the project's changes"}
          </MenuItem>
        )}
      </Menu>
      {isAsking && (
        <ConfirmDialog
          title={`Remove ${server.name}?`}
          confirmLabel="Remove"
          pending={remove.pending}
          onConfirm={() => remove.run()}
          onClose={() => setAsking(false)}
        >
          It is a program, so only the owner or an admin can bring it back.
        </ConfirmDialog>
      )}
      {checkedAt && <UpdateDialog openedAt={checkedAt} onClose={() => setCheckedAt(undefined)} />}
    </>
  );
}

const WHERE: Record<Target, string> = { entry: "", override: " only in this project", narrowing: " just for me" };

function PowerButton({ target, isOff }: { target: Target; isOff: boolean }): ReactNode {
  const open = useServer();
  const toggle = useAction((turnOn: boolean) => changeLayer(open, target, { enabled: turnOn && null }), {
    onDone: (saved, turnOn) =>
      savedToast(`${open.server.name} is ${turnOn ? "enabled" : "disabled"}.`, open.param.scope, saved),
  });
  return (
    <Button icon={isOff ? Power : PowerOff} pending={toggle.pending} onClick={() => toggle.run(isOff)}>
      {isOff ? `Enable${WHERE[target].replace(" only", "")}` : `Disable${WHERE[target]}`}
    </Button>
  );
}
