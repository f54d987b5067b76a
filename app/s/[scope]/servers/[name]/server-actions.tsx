import { Ellipsis, History, Power, PowerOff, RotateCw, Trash2 } from "lucide-react";
import Link from "next/link";
import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import { serverApi } from "../../../../client/api.ts";
import { scopePath } from "../../../../client/paths.ts";
import { useScope } from "../../../../client/session.ts";
import { useAction } from "../../../../client/use-api.ts";
import { useSavedToast } from "../../../../client/use-saved-toast.ts";
import { Button } from "../../../../components/button.tsx";
import { Menu } from "../../../../components/menu.tsx";
import type { Target } from "./exposure-draft.ts";
import { changeLayer } from "./layer-requests.ts";
import { useServer } from "./server-context.ts";

export function ServerActions(): ReactNode {
  const { server, param } = useServer();
  const { isProject, canEdit } = useScope();
  const router = useRouter();
  const savedToast = useSavedToast();
  const isDefinedHere = server.definedIn === param.scope;
  const reconnect = useAction(() => serverApi.reconnect.$post({ param }));
  const remove = useAction(() => serverApi.$delete({ param }), {
    refresh: false,
    onDone(saved) {
      router.push(scopePath(param.scope, "servers"));
      savedToast(
        isDefinedHere ? `Removed ${server.name}.` : `The project no longer adjusts ${server.name}.`,
        param.scope,
        saved,
      );
    },
  });
  return (
    <>
      {server.state !== "disabled" && server.state !== "elsewhere" && (
        <Button icon={RotateCw} pending={reconnect.pending} onClick={() => reconnect.run()}>
          Reconnect
        </Button>
      )}
      {isDefinedHere && canEdit && <PowerButton target="entry" isOff={server.entry.enabled === false} />}
      {isDefinedHere && isProject && <PowerButton target="narrowing" isOff={server.narrowing?.enabled === false} />}
      {!isDefinedHere && canEdit && <PowerButton target="override" isOff={server.override?.entry.enabled === false} />}
      <Menu label="More actions" trigger={<Ellipsis />}>
        <Link href={`${scopePath(server.definedIn, "history")}?server=${server.name}`} prefetch={false}>
          <History /> History of this server
        </Link>
        {canEdit && (isDefinedHere || server.override) && (
          <button type="button" className="toned" data-tone="danger" onClick={() => remove.run()}>
            <Trash2 /> {isDefinedHere ? "Remove server" : "Remove the project's changes"}
          </button>
        )}
      </Menu>
    </>
  );
}

const WHERE: Record<Target, string> = { entry: "", override: " only in this project", narrowing: " just for me" };

function PowerButton({ target, isOff }: { target: Target; isOff: boolean }): ReactNode {
  const open = useServer();
  const savedToast = useSavedToast();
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
