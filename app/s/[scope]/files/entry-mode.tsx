import type { ReactNode } from "react";
import { scopeApi, serverApi } from "../../../client/api.ts";
import { serverPath } from "../../../client/paths.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { Badge, type Tone } from "../../../components/badge.tsx";
import { Switch } from "../../../components/field.tsx";
import { Link } from "../../../components/link.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Segmented } from "../../../components/segmented.tsx";
import { toast } from "../../../components/toast.tsx";
import { RELOAD_REMINDER, type ShownLink } from "./shown-link.ts";

const MODES = [
  { value: "native", label: "An entry per server" },
  { value: "gateway", label: "One gateway entry" },
] as const;

const PLACES: Record<ShownLink["servers"][number]["place"], { tone: Tone; label: string }> = {
  native: { tone: "neutral", label: "Pi connects directly" },
  override: { tone: "neutral", label: "Adjusts your own server" },
  through: { tone: "accent", label: "Points at Toolyard" },
  gateway: { tone: "accent", label: "Behind the gateway" },
  "left-out": { tone: "warning", label: "Left out of the file" },
};

export function EntryMode({ link }: { link: ShownLink }): ReactNode {
  const { isOwner } = useSession();
  const { slug: scope, canEdit } = useScope();
  const onDone = (): void => toast(`Saved. ${RELOAD_REMINDER}`);
  const setMode = useAction((mode: ShownLink["mode"]) => scopeApi.link.$patch({ param: { scope }, json: { mode } }), {
    onDone,
  });
  const setThrough = useAction(
    ({ name, on }: { name: string; on: boolean }) =>
      serverApi.$patch({ param: { scope, name }, json: { options: { throughToolyard: on || null } } }),
    { onDone },
  );
  const isNative = link.mode === "native";
  return (
    <Section
      title="How Pi connects"
      description="Pi connects to each server directly, unless you switch on Through Toolyard. Approval rules, pins and your tool descriptions then apply in Pi too, and Toolyard must be running."
    >
      <div className="row">
        <Segmented
          label="Entries in the file"
          value={link.mode}
          options={MODES}
          onChange={setMode.run}
          disabled={!isOwner}
        />
      </div>
      {!isNative && (
        <Notice tone="warning" title="Pi's permission extensions see only the script">
          With one gateway entry they cannot check the calls that a script makes. Toolyard&apos;s own rules still hold.
          Switch back to list each server in the file again.
        </Notice>
      )}
      {link.servers.length > 0 && (
        <div className="card divided">
          {link.servers.map(({ name, place, throughToolyard, canGoThrough }) => (
            <div key={name} className="row files-line" role="group" aria-label={name}>
              <div className="row grow">
                <Link className="link mono files-path" href={serverPath(scope, name)}>
                  {name}
                </Link>
                <Badge tone={PLACES[place].tone}>{PLACES[place].label}</Badge>
              </div>
              {isNative && canGoThrough && (
                <Switch
                  label="Through Toolyard"
                  checked={throughToolyard}
                  disabled={!canEdit}
                  onChange={(on) => setThrough.run({ name, on })}
                />
              )}
            </div>
          ))}
        </div>
      )}
    </Section>
  );
}
