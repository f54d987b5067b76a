import type { ReactNode } from "react";
import type { Update } from "../../../../../server/upstream/registry/updates.ts";
import { serverApi } from "../../../../client/api.ts";
import { withConsequences } from "../../../../client/choices.tsx";
import { savedToast } from "../../../../client/saved-toast.ts";
import { useAction, useApi } from "../../../../client/use-api.ts";
import { Destination } from "../../../../components/destination.tsx";
import { Dialog } from "../../../../components/dialog.tsx";
import { Form, SubmitRow } from "../../../../components/form.tsx";
import { Notices } from "../../../../components/notice.tsx";
import { Loaded } from "../../../../components/states.tsx";
import { useServer } from "./server-context.ts";

/** `openedAt` makes each opening ask the registry once. */
export function UpdateDialog({ openedAt, onClose }: { openedAt: number; onClose(): void }): ReactNode {
  const { server } = useServer();
  const param = { scope: server.definedIn, name: server.name };
  const query = useApi(["update", param, openedAt], [], () => serverApi.update.$get({ param }));
  const update = useAction(
    (patch: NonNullable<Update["patch"]>) =>
      withConsequences((accepted) => serverApi.$patch({ param, json: { ...patch, accepted } })),
    {
      inline: true,
      onDone: (saved) => (onClose(), savedToast(`Updated ${server.name}.`, param.scope, saved)),
    },
  );
  return (
    <Dialog title={`Versions of ${server.name}`} kind="wide" onClose={onClose}>
      <Loaded query={query}>
        {({ version, latest, notes, patch }) => (
          <Form onSubmit={() => patch && update.run(patch)} error={update.error}>
            <p>{latest === version ? `${version} is the latest version.` : `The latest version is ${latest}.`}</p>
            <Notices tone="warning" texts={notes} />
            {patch && (
              <>
                <h3>Now, at {version}</h3>
                <Destination entry={server.entry} />
                <h3>After the update</h3>
                <Destination entry={{ ...server.entry, ...patch.entry }} />
                {server.pin && <p className="hint">Tools that the new version changes will wait for your review.</p>}
                <SubmitRow pending={update.pending}>Update</SubmitRow>
              </>
            )}
          </Form>
        )}
      </Loaded>
    </Dialog>
  );
}
