import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { answerOf } from "../../../../server/domain/api-answer.ts";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { scopeApi } from "../../../client/api.ts";
import { type ScopeSummary, useSession } from "../../../client/session.ts";
import { Loaded } from "../../../components/states.tsx";

/** What deleting the secret does to each server of one scope that names it. */
async function effectsIn({ slug, name: project }: ScopeSummary, holder: string, secret: string): Promise<string[]> {
  const { needs } = await answerOf(scopeApi.secrets.$get({ param: { scope: slug } }));
  return needs.flatMap(({ server, definedIn, runsHere, secrets }) => {
    const use = secrets.find(({ name }) => name === secret);
    if (!use || definedIn !== slug) return [];
    if (holder !== OWN_SCOPE) return `${server} stops working for members who have no ${secret} of their own.`;
    if (use.state === "environment" || use.state === "shared") return [];
    const subject = slug === OWN_SCOPE ? server : `${server} in ${project}`;
    if (use.isSharedToo && runsHere) return `${subject} uses the project's shared ${secret} instead.`;
    return `${subject} stops working for you.`;
  });
}

/** A person's own secret serves all of their projects, so each of them is asked. */
export function DeletionEffects({ holder, name }: { holder: string; name: string }): ReactNode {
  const scopes = useSession().scopes.filter(({ slug }) => holder === OWN_SCOPE || slug === holder);
  const effects = useQuery({
    queryKey: ["deletion-effects", holder, name],
    queryFn: async () => (await Promise.all(scopes.map((scope) => effectsIn(scope, holder, name)))).flat(),
    gcTime: 0,
  });
  return (
    <div className="stack tight">
      <Loaded query={effects}>
        {(sentences) =>
          sentences.length === 0 ? <p>No server uses it.</p> : sentences.map((text) => <p key={text}>{text}</p>)
        }
      </Loaded>
      <p>This cannot be undone.</p>
    </div>
  );
}
