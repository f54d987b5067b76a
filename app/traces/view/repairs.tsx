import type { ReactNode } from "react";
import { ownMember } from "../../../server/domain/json-pointer.ts";
import { shorten } from "../../../server/domain/text.ts";
import { isJsonObject } from "../../../server/domain/tools.ts";
import type { Payload } from "../../../server/domain/traces.ts";
import { PayloadView } from "./payload-view.tsx";

const LISTED_MAX = 20;
const VALUE_MAX_CHARS = 80;

const holdsMembers = (value: unknown): value is object => Array.isArray(value) || isJsonObject(value);
const shown = (value: unknown): string => shorten(JSON.stringify(value), VALUE_MAX_CHARS);

function repairsOf(given: unknown, sent: unknown, path: string[] = []): string[] {
  if (holdsMembers(given) && holdsMembers(sent))
    return Object.entries(given).flatMap(([key, member]) => repairsOf(member, ownMember(sent, key), [...path, key]));
  if (sent === undefined) return given === null ? [`${path.join(".")}: null was left out`] : [];
  return shown(given) === shown(sent) ? [] : [`${path.join(".")}: ${shown(given)} became ${shown(sent)}`];
}

export function Repairs({ given, sent }: { given: Payload; sent: Payload }): ReactNode {
  // Two values that were cut at different places differ where nothing was repaired.
  const repairs = given.cut || sent.cut ? [] : repairsOf(given.value, sent.value);
  return (
    <div className="stack tight">
      <h3>Repaired</h3>
      <p className="hint">Some arguments did not fit the tool&apos;s schema, so Toolyard repaired them.</p>
      {repairs.slice(0, LISTED_MAX).map((repair) => (
        <code key={repair} className="prose">
          {repair}
        </code>
      ))}
      <details>
        <summary>What the tool received</summary>
        <PayloadView label="What the tool received" payload={sent} />
      </details>
    </div>
  );
}
