import { type ReactNode, useMemo } from "react";
import { goesThroughToolyard } from "../../../../../server/domain/confinement.ts";
import {
  DEFAULT_TIMEOUT_SECONDS,
  MODERN_PROTOCOL,
  type ServerEntry,
  TRANSPORT_FIELDS,
} from "../../../../../server/domain/server-entry.ts";
import { inWords } from "../../../../../server/domain/text.ts";
import { interpolatedValues, variablesIn } from "../../../../../server/domain/values.ts";
import type { ServerReport } from "../../../../../server/tools/servers/server-reports.ts";
import { formatJson, typedNumber } from "../../../../client/format.ts";
import { savedToast } from "../../../../client/saved-toast.ts";
import { saveServer } from "../../../../client/server-edits.ts";
import { useScope, useSession } from "../../../../client/session.ts";
import { useAction } from "../../../../client/use-api.ts";
import { type Draft, useDraft } from "../../../../client/use-draft.ts";
import { CodeBlock } from "../../../../components/code-block.tsx";
import { Select, Switch, TextField } from "../../../../components/field.tsx";
import { Form } from "../../../../components/form.tsx";
import { Notice } from "../../../../components/notice.tsx";
import { Section } from "../../../../components/page-frame.tsx";
import { SaveBar } from "../../../../components/save-bar.tsx";
import { ServerEditCost } from "../../cost/edit-cost.tsx";
import { ConfinementFields } from "../confinement-fields.tsx";
import { TransportFields } from "../transport-fields.tsx";
import { focusRepeatedName, toEntry, toValues, type TransportValues } from "../transport-values.ts";
import { useServer } from "./server-context.ts";

interface SettingsValues {
  name: string;
  transport: TransportValues;
  timeout: string;
  protocol: typeof MODERN_PROTOCOL | "";
  options: {
    roots?: true;
    followsAgent?: true;
    sampling?: true;
    throughToolyard?: true;
    shared?: true;
    perPerson?: true;
    runsOn?: "host";
    confine?: ServerReport["options"]["confine"];
  };
}

function valuesOf({ name, entry, options }: ServerReport): SettingsValues {
  const on = (flag: boolean | undefined): true | undefined => flag || undefined;
  return {
    name,
    transport: toValues(entry),
    timeout: String(entry.timeout ?? ""),
    protocol: entry.protocol === MODERN_PROTOCOL ? MODERN_PROTOCOL : "",
    options: {
      roots: on(options.roots),
      followsAgent: on(options.followsAgent),
      sampling: on(options.sampling),
      throughToolyard: on(options.throughToolyard),
      shared: on(options.shared),
      perPerson: on(options.perPerson),
      confine: options.confine,
      runsOn: options.runsOn === "host" ? "host" : undefined,
    },
  };
}

function entryOf({ transport, timeout, protocol }: SettingsValues): ServerEntry {
  return {
    ...toEntry(transport),
    ...(timeout.trim() && { timeout: typedNumber(timeout) }),
    ...(protocol && { protocol }),
  };
}

/** Only what differs is sent, so a masked secret that was left alone is never touched. */
function changesFrom(before: object, after: object): Record<string, never> {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const differing = [...new Set([...old.keys(), ...now.keys()])].filter(
    (field) => formatJson(old.get(field)) !== formatJson(now.get(field)),
  );
  return Object.fromEntries(differing.map((field) => [field, now.get(field) ?? null])) as Record<string, never>;
}

export function useSettingsDraft(server: ServerReport): Draft<SettingsValues, ServerReport> {
  return useDraft(
    useMemo(() => valuesOf(server), [server]),
    (values) => formatJson({ name: values.name.trim(), ...entryOf(values), ...values.options }),
    server,
  );
}

export function ServerSettings({ draft }: { draft: Draft<SettingsValues, ServerReport> }): ReactNode {
  const { server, definition, canEditDefinition } = useServer();
  const { isAdmin, isOwner } = useSession();
  const scope = useScope();
  const { value, set } = draft;
  const save = useAction(
    (sent: SettingsValues) => {
      const saved = draft.opened.value;
      const isOtherKind = sent.transport.kind !== saved.transport.kind;
      const cleared = isOtherKind ? Object.fromEntries(TRANSPORT_FIELDS.map((field) => [field, null])) : {};
      const entry = {
        ...cleared,
        ...changesFrom(entryOf(saved), entryOf(sent)),
        ...(isOtherKind && toEntry(sent.transport)),
      };
      const name = sent.name.trim() === saved.name ? undefined : sent.name.trim();
      return saveServer(draft.opened.source, { name, entry, options: changesFrom(saved.options, sent.options) });
    },
    {
      inline: true,
      onDone: (saved, sent) => (draft.settle(sent), savedToast("Settings saved.", definition.scope, saved)),
    },
  );
  const option = (
    name: "roots" | "followsAgent" | "sampling" | "throughToolyard" | "shared" | "perPerson",
  ): { checked: boolean; onChange(on: boolean): void } => ({
    checked: value.options[name] ?? false,
    onChange: (on) => set({ ...value, options: { ...value.options, [name]: on || undefined } }),
  });
  const isOfProject = scope.isProject && definition.scope === scope.slug;
  const speaksMcp = value.transport.kind !== "openapi";
  const gatewayOnly = [
    value.transport.kind === "sse" && "legacy SSE",
    value.transport.kind === "openapi" && "this REST API",
    value.transport.kind !== "stdio" &&
      value.transport.oauth.grantType === "client_credentials" &&
      "client credentials",
    Object.keys(server.options.descriptions ?? {}).length > 0 && "reworded descriptions",
    server.ruleSets.length > 0 && "approval rules",
    server.pin !== undefined && "the pin",
    isOfProject &&
      interpolatedValues(server.entry).some((field) => variablesIn(field.value).length > 0) &&
      "the project's shared secrets",
  ].filter((feature) => feature !== false);

  return (
    <Form
      className="stack loose server-settings"
      onSubmit={() => focusRepeatedName() || save.run(value)}
      error={save.error}
    >
      {!canEditDefinition && <Notice>Only the project&apos;s editors can change these settings.</Notice>}
      <fieldset className="stack loose" disabled={!canEditDefinition}>
        <TextField
          label="Name"
          mono
          hint="Its tools' names begin with this, so scripts that call them need the new name too. Its guardrails and sign-in follow it."
          value={value.name}
          onChange={(name) => set({ ...value, name })}
          error={save.fields.name}
        />
        <Section title="Connection">
          <TransportFields
            value={value.transport}
            onChange={(transport) => set({ ...value, transport })}
            errors={save.fields}
          />
          <div className="columns">
            <TextField
              label="Timeout in seconds"
              inputMode="decimal"
              placeholder={String(DEFAULT_TIMEOUT_SECONDS)}
              hint="For each request. The clock restarts when the server reports progress."
              value={value.timeout}
              onChange={(timeout) => set({ ...value, timeout })}
              error={save.fields.timeout}
            />
            {speaksMcp && (
              <Select
                label="Protocol"
                value={value.protocol}
                onChange={(protocol) => set({ ...value, protocol })}
                error={save.fields.protocol}
                hint={server.about?.protocol && `It now speaks ${server.about.protocol}.`}
                options={[
                  { value: "", label: "Automatic" },
                  { value: MODERN_PROTOCOL, label: `Only ${MODERN_PROTOCOL}` },
                ]}
              />
            )}
          </div>
        </Section>
        {isOfProject && value.transport.kind === "stdio" && (
          <Section
            title="Where it runs"
            description={isAdmin ? undefined : "Only the owner and admins can change this."}
          >
            <Select
              label="Runs on"
              disabled={!isAdmin}
              value={value.options.runsOn ?? "agent"}
              onChange={(runsOn) =>
                set({ ...value, options: { ...value.options, runsOn: runsOn === "host" ? runsOn : undefined } })
              }
              options={[
                { value: "agent", label: "Each member's own machine" },
                { value: "host", label: "The Toolyard host, for every member" },
              ]}
            />
            <Switch
              label="Share one process"
              hint="On the host, all members use the same process and see its state."
              disabled={!isAdmin}
              {...option("shared")}
            />
          </Section>
        )}
        {value.transport.kind === "stdio" && !value.options.shared && (
          <Section
            title="Processes"
            description={`By default, each client session gets its own. Running for you now: ${server.processes}.`}
          >
            <Switch
              label="One process for each person"
              hint="All of a person's agents in one folder then see the same state. Use it for a server that cannot run twice."
              {...option("perPerson")}
            />
          </Section>
        )}
        {(value.options.confine !== undefined ||
          (value.transport.kind === "stdio" && (!isOfProject || value.options.runsOn))) && (
          <Section title="What it may reach">
            <ConfinementFields
              value={value.options.confine}
              onChange={(confine) => set({ ...value, options: { ...value.options, confine } })}
              byDefault={isOfProject ? value.options.runsOn === "host" : !isOwner}
              errors={save.fields}
            />
          </Section>
        )}
        {speaksMcp && (
          <Section title="What it may ask for">
            <Switch
              label="Roots"
              hint="Tell the server which folder it is working in. Some servers then use that in place of the folders in their arguments."
              disabled={!isAdmin}
              {...option("roots")}
            />
            {value.transport.kind === "stdio" && (
              <Switch
                label="Follow the agent"
                hint="The server runs in the folder where a connected agent was started. If the agent supports MCP roots, that folder is also the server's root."
                disabled={!isAdmin}
                {...option("followsAgent")}
              />
            )}
            <Switch label="Sampling" hint="Let it ask the client's model for completions." {...option("sampling")} />
          </Section>
        )}
        <Section title="How Pi reaches it">
          <Switch
            label="Through Toolyard"
            hint="Pi's file then points at this server's gateway URL. Every call is traced, and Toolyard must be running."
            {...option("throughToolyard")}
            {...(value.options.confine && { checked: true, disabled: true })}
          />
          {Boolean(value.options.throughToolyard) !== Boolean(server.options.throughToolyard) && (
            <ServerEditCost draft={{ options: { throughToolyard: value.options.throughToolyard ?? null } }} />
          )}
          {gatewayOnly.length > 0 && !goesThroughToolyard(value.options) && (
            <Notice tone="warning">
              Pi can use {inWords(gatewayOnly)} only through Toolyard, and this switch is off.
            </Notice>
          )}
        </Section>
      </fieldset>
      <Section title="Gateway URL" description="This server alone, under its own tool names. It needs a key.">
        <CodeBlock label="Gateway URL" code={server.gatewayUrl} />
      </Section>
      <SaveBar draft={draft} pending={save.pending} onDiscard={save.reset} />
    </Form>
  );
}
