import type { InferRequestType } from "hono/client";
import { answerOf } from "../../../../../server/domain/api-answer.ts";
import { OWN_SCOPE } from "../../../../../server/domain/scope.ts";
import { scopeApi } from "../../../../client/api.ts";
import { serverPath } from "../../../../client/paths.ts";
import { savedToast } from "../../../../client/saved-toast.ts";
import { useScope } from "../../../../client/session.ts";
import { type Action, useAction } from "../../../../client/use-api.ts";

type NewServer = InferRequestType<typeof scopeApi.servers.$post>["json"] & {
  /** Values for the person's own secrets, by name. An empty one is not stored. */
  secrets?: Record<string, string>;
};

/** Adds a server, and then stores the secrets that its entry names. A server that is refused leaves none behind. */
export function useAddServer(onAdded: (path: string) => void): Action<NewServer, unknown> {
  const { slug: scope } = useScope();
  return useAction(
    async ({ secrets = {}, ...json }: NewServer) => {
      const added = await scopeApi.servers.$post({ param: { scope }, json });
      for (const [name, value] of added.ok ? Object.entries(secrets) : [])
        if (value)
          await answerOf(scopeApi.secrets[":name"].$put({ param: { scope: OWN_SCOPE, name }, json: { value } }));
      return added;
    },
    {
      inline: true,
      onDone: (saved, { name }) => (onAdded(serverPath(scope, name)), savedToast(`Added ${name}.`, scope, saved)),
    },
  );
}
