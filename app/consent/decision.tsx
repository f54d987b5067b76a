import type { ReactNode } from "react";
import { api } from "../client/api.ts";
import { useApi } from "../client/use-api.ts";
import { SteadyButton } from "../components/steady-button.tsx";

/** The row of a `facts` list that says whose access is being given. */
export function ActingAs(): ReactNode {
  const person = useApi(["me"], [], () => api.me.$get()).data?.person;
  return (
    <>
      <dt>Acts as</dt>
      <dd>{person && (person.email ?? person.name)}</dd>
    </>
  );
}

/** Neither button takes the focus by itself, so a stray key press answers nothing. */
export function Decision({ pending, answer }: { pending: boolean; answer(approve: boolean): void }): ReactNode {
  return (
    <div className="row end">
      <SteadyButton disabled={pending} onClick={() => answer(false)}>
        Deny
      </SteadyButton>
      <SteadyButton variant="primary" pending={pending} onClick={() => answer(true)}>
        Allow
      </SteadyButton>
    </div>
  );
}
