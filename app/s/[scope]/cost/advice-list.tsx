import { type ReactNode, useState } from "react";
import type { Advice, Fix } from "../../../../server/tools/cost/fixes.ts";
import { scopeApi, serverApi } from "../../../client/api.ts";
import { withChoices } from "../../../client/choices.tsx";
import { savedToast } from "../../../client/saved-toast.ts";
import { useScope } from "../../../client/session.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { Button } from "../../../components/button.tsx";
import { Select } from "../../../components/field.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { TokenChange } from "./token-bar.tsx";
import { COST_TOPICS } from "./use-cost.ts";

export function AdviceList(): ReactNode {
  const { slug: scope, canEdit } = useScope();
  // It does not follow traces: advice that moved with every call would slip from under the pointer.
  const query = useApi(["advice", scope], COST_TOPICS, () => scopeApi.advice.$get({ param: { scope } }));
  const apply = useAction(
    ({ server, patch }: Fix) =>
      withChoices((resolution) =>
        serverApi.$patch({ param: { scope, name: server }, json: { ...patch, ...resolution } }),
      ),
    {
      onDone: (saved, { server }) => savedToast(`Changed ${server}.`, scope, saved),
    },
  );
  return (
    <Section
      title="Advice"
      description={
        canEdit
          ? "From the calls and searches that Toolyard traced."
          : "Only the project's editors can apply this advice."
      }
    >
      <Loaded query={query}>
        {({ advice }) =>
          advice.length === 0 ? (
            <p className="card padded muted">
              Nothing to suggest. Advice appears as agents call tools and search for them.
            </p>
          ) : (
            <ul className="card divided cost-advice">
              {advice.map((one) => (
                <AdviceItem
                  key={one.id}
                  advice={one}
                  pending={apply.pending}
                  onApply={canEdit ? apply.run : undefined}
                />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  );
}

function AdviceItem({
  advice,
  pending,
  onApply,
}: {
  advice: Advice;
  pending: boolean;
  onApply?(fix: Fix): void;
}): ReactNode {
  const { title, evidence, fixes } = advice;
  const [chosen, setChosen] = useState("");
  const fix = fixes.find(({ label }) => label === chosen) ?? fixes[0];
  return (
    <li aria-label={title}>
      <div className="stack tight">
        <strong className="prose">{title}</strong>
        <p className="muted prose">{evidence}</p>
        {fix && fixes.length > 1 ? (
          <Select
            label="Fix"
            hideLabel
            value={fix.label}
            onChange={setChosen}
            options={fixes.map(({ label }) => label)}
          />
        ) : (
          fix && <p className="prose">{fix.label}</p>
        )}
      </div>
      {fix && (
        <div className="row">
          <span className="hint">
            Pi <TokenChange tokens={fix.change.pi} />
          </span>
          <span className="hint">
            Gateway <TokenChange tokens={fix.change.gateway} />
          </span>
          {onApply && (
            <Button small pending={pending} onClick={() => onApply(fix)}>
              Apply
            </Button>
          )}
        </div>
      )}
    </li>
  );
}
