import { ArrowDown, ArrowUp, Plus, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef } from "react";
import { flushSync } from "react-dom";
import { plural } from "../../../../../server/domain/text.ts";
import { Badge } from "../../../../components/badge.tsx";
import { Button, IconButton } from "../../../../components/button.tsx";
import { TextField } from "../../../../components/field.tsx";
import { ExposurePicker } from "./exposure-picker.tsx";
import { type Rule, type RuleVerdict, withRuleMoved } from "./exposure-rules.ts";
import { useServer } from "./server-context.ts";

/** The rules in the order in which they are tried: names, globs, then the server's own exposure. */
export function RuleRows({ verdicts, unmatched }: { verdicts: Map<Rule, RuleVerdict>; unmatched: number }): ReactNode {
  const { draft } = useServer();
  const { value, set, canEdit, target } = draft;
  const addButton = useRef<HTMLButtonElement>(null);
  const named = value.rules.length - verdicts.size;
  const keep = (kept: (rule: Rule) => boolean): void => (
    set({ ...value, rules: value.rules.filter(kept) }),
    addButton.current?.focus()
  );

  function add(): void {
    // After a final * no rule could ever win, so a new one goes before it.
    const catchAll = value.rules.findIndex(({ glob }) => glob === "*");
    const rule: Rule = {
      id: `new ${performance.now()}`,
      glob: "",
      exposure: catchAll < 0 ? "hidden" : "codemode",
      byName: false,
    };
    set({ ...value, rules: value.rules.toSpliced(catchAll < 0 ? value.rules.length : catchAll, 0, rule) });
  }

  return (
    <section aria-label="Rules">
      <div className="exposure-bar">
        <h2>Rules</h2>
        <span className="hint grow">
          <span className="wide-only">The first rule that matches wins. In a glob, * stands for any characters.</span>
        </span>
        {canEdit && (
          <Button ref={addButton} small icon={Plus} onClick={add}>
            Add rule
          </Button>
        )}
      </div>
      {named > 0 && (
        <div className="exposure-row">
          <span className="rule-name">Tools set by name</span>
          <span className="exposure-why muted">{plural(named, "tool")}</span>
          <span className="exposure-choice">
            {canEdit && (
              <Button small variant="ghost" onClick={() => keep(({ byName }) => !byName)}>
                Clear all
              </Button>
            )}
          </span>
        </div>
      )}
      {[...verdicts].map(([rule, verdict], index) => (
        <RuleRow
          key={rule.id}
          {...{ rule, verdict }}
          number={index + 1}
          isLast={index === verdicts.size - 1}
          onRemove={() => keep((other) => other !== rule)}
        />
      ))}
      <div className="exposure-row">
        <span className="rule-name">
          {value.rules.length > 0 ? "Default, for every other tool" : "Default, for every tool"}
          {target === "narrowing" && !value.exposure && <span className="muted">(as the project has it)</span>}
          {target === "narrowing" && value.exposure && (
            <IconButton icon={X} label="Follow the project" onClick={() => set({ ...value, exposure: undefined })} />
          )}
        </span>
        <span className="exposure-why muted">{plural(unmatched, "tool")}</span>
        <span className="exposure-choice">
          <ExposurePicker
            label="Server exposure"
            value={value.exposure ?? (target === "narrowing" ? undefined : "codemode")}
            disabled={!canEdit}
            onChange={(exposure) =>
              set({
                ...value,
                exposure: exposure === "codemode" && target === "entry" && !draft.saved.exposure ? undefined : exposure,
              })
            }
          />
        </span>
      </div>
    </section>
  );
}

interface RuleRowProps {
  rule: Rule;
  verdict: RuleVerdict;
  number: number;
  isLast: boolean;
  onRemove(): void;
}

function RuleRow({ rule, verdict, number, isLast, onRemove }: RuleRowProps): ReactNode {
  const { value, set, canEdit, toolNames } = useServer().draft;
  const change = (changes: Partial<Rule>): void =>
    set({ ...value, rules: value.rules.map((each) => (each === rule ? { ...rule, ...changes } : each)) });
  function move(step: 1 | -1): void {
    // Moving an element in the page takes the focus from it.
    const focused = document.activeElement;
    flushSync(() => set(withRuleMoved(value, rule, step)));
    if (focused instanceof HTMLElement) focused.focus();
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (!event.altKey || (event.key !== "ArrowUp" && event.key !== "ArrowDown")) return;
    event.preventDefault();
    move(event.key === "ArrowUp" ? -1 : 1);
  }
  return (
    <div className="exposure-row" role="group" aria-label={`Rule ${number}`}>
      <div className="rule-glob">
        <span className="rule-number">{number}</span>
        <TextField
          label={`Glob of rule ${number}`}
          hideLabel
          mono
          placeholder="write_*"
          autoFocus={rule.glob === ""}
          disabled={!canEdit}
          value={rule.glob}
          onChange={(glob) => change({ glob })}
          onKeyDown={onKeyDown}
          error={verdict.problem}
        />
        {canEdit && (
          <>
            <IconButton
              icon={ArrowUp}
              label={`Move rule ${number} up`}
              title="Move up (Alt+↑)"
              aria-disabled={number === 1}
              onClick={() => move(-1)}
            />
            <IconButton
              icon={ArrowDown}
              label={`Move rule ${number} down`}
              title="Move down (Alt+↓)"
              aria-disabled={isLast}
              onClick={() => move(1)}
            />
            <IconButton icon={X} label={`Remove rule ${number}`} onClick={onRemove} />
          </>
        )}
      </div>
      <span className="exposure-why muted" aria-live="polite">
        {verdict.wins > 0 ? (
          plural(verdict.wins, "tool")
        ) : rule.glob === "" || verdict.problem || toolNames.length === 0 ? null : verdict.isShadowed ? (
          <Badge tone="warning" title="For each tool that it matches, an earlier rule wins.">
            Shadowed
          </Badge>
        ) : (
          <Badge tone="warning">Matches nothing</Badge>
        )}
      </span>
      <span className="exposure-choice">
        <ExposurePicker
          label={`Exposure of rule ${number}`}
          value={rule.exposure}
          disabled={!canEdit}
          onChange={(exposure) => change({ exposure })}
        />
      </span>
    </div>
  );
}
