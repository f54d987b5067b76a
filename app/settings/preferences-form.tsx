import { type ReactNode, useState } from "react";
import { answerOf } from "../../server/domain/api-answer.ts";
import { mergeFields } from "../../server/domain/merge.ts";
import { plural } from "../../server/domain/text.ts";
import { type Answer, api } from "../client/api.ts";
import { askForChoices } from "../client/choices.tsx";
import { Declined } from "../client/declined.ts";
import { formatNumber, linesOf, typedNumber } from "../client/format.ts";
import { useAction } from "../client/use-api.ts";
import { useDraft } from "../client/use-draft.ts";
import { Button } from "../components/button.tsx";
import { ConfirmDialog } from "../components/dialog.tsx";
import { TextArea, TextField } from "../components/field.tsx";
import { Form } from "../components/form.tsx";
import { Notice } from "../components/notice.tsx";
import { Section } from "../components/page-frame.tsx";
import { SaveBar } from "../components/save-bar.tsx";
import { toast } from "../components/toast.tsx";

type Preferences = Answer<typeof api.preferences.$get>;
type Amount = Preferences["traceTotals"];

const MEGABYTE = 1024 * 1024;

const hostsIn = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

const amountOf = ({ traces, bytes }: Amount): string =>
  `${plural(traces, "trace")} (${bytes < MEGABYTE ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / MEGABYTE).toFixed(1)} MB`})`;

export function PreferencesForm({ preferences, onCheck }: { preferences: Preferences; onCheck(): void }): ReactNode {
  const { retention, idleMinutes, allowedHosts, embeddings, embeddingsStatus, traceTotals } = preferences;
  // Named by the paths that the API reports problems under.
  const saved = {
    "retention.days": String(retention.days),
    "retention.megabytes": String(retention.megabytes),
    idleMinutes: String(idleMinutes),
    sessionProcesses: String(preferences.sessionProcesses),
    allowedHosts: allowedHosts.join("\n"),
    confinedPaths: preferences.confinedPaths.join("\n"),
    "embeddings.url": embeddings?.url ?? "",
    "embeddings.model": embeddings?.model ?? "",
    "embeddings.apiKey": embeddings?.apiKey ?? "",
  };
  const draft = useDraft(saved);
  const { value } = draft;
  const [asking, setAsking] = useState<{ deletes: Amount; answer(isAgreed: boolean): void }>();
  const save = useAction(
    async (edited: typeof value) => {
      const { conflicts } = mergeFields(draft.opened.value, saved, edited);
      const choices = conflicts.length > 0 ? await askForChoices(conflicts) : {};
      const sent = mergeFields(draft.opened.value, saved, edited, choices).ours;
      const [url, model] = [sent["embeddings.url"].trim(), sent["embeddings.model"]];
      const json = {
        retention: { days: typedNumber(sent["retention.days"]), megabytes: typedNumber(sent["retention.megabytes"]) },
        idleMinutes: typedNumber(sent.idleMinutes),
        sessionProcesses: typedNumber(sent.sessionProcesses),
        allowedHosts: hostsIn(sent.allowedHosts),
        confinedPaths: linesOf(sent.confinedPaths),
        embeddings:
          url || (model && !embeddings) ? { url, model, apiKey: sent["embeddings.apiKey"] || undefined } : null,
      };
      if (json.retention.days < retention.days || json.retention.megabytes < retention.megabytes) {
        const { deletes } = await answerOf(api.preferences.$patch({ json: { ...json, dryRun: true } }));
        const isAgreed = !deletes?.traces || (await new Promise((answer) => setAsking({ deletes, answer })));
        setAsking(undefined);
        if (!isAgreed) throw new Declined();
      }
      // Only what was edited is sent, in case this page has not yet heard of someone else's change.
      const paths = (Object.keys(saved) as (keyof typeof saved)[]).filter((path) => sent[path] !== saved[path]);
      const changed = Object.entries(json).filter(([field]) => paths.some((path) => path.split(".")[0] === field));
      return api.preferences.$patch({ json: Object.fromEntries(changed) });
    },
    { inline: true, onDone: (_, sent) => (draft.settle(sent), toast("Settings saved.")) },
  );
  const bind = (name: keyof typeof value): { value: string; onChange(text: string): void; error?: string } => ({
    value: value[name],
    onChange: (text) => draft.set({ ...value, [name]: text }),
    error: Object.entries(save.fields).find(([path]) => path === name || path.startsWith(`${name}.`))?.[1],
  });
  return (
    <Form className="stack loose" onSubmit={() => save.run(value)} error={save.error}>
      <Section
        title="Traces"
        description={`When space runs out, the person whose traces take the most loses their oldest ones first. Stored now: ${amountOf(traceTotals)}.`}
      >
        <div className="columns">
          <TextField label="Days to keep" inputMode="decimal" {...bind("retention.days")} />
          <TextField label="Megabytes to keep" inputMode="decimal" {...bind("retention.megabytes")} />
        </div>
      </Section>
      <Section title="Servers">
        <TextField
          label="Minutes until an idle server stops"
          inputMode="decimal"
          hint="It starts again on the next call."
          {...bind("idleMinutes")}
        />
        <TextField
          label="Processes of one local server for one person"
          inputMode="numeric"
          hint="Each client session gets its own process, up to this many at a time."
          {...bind("sessionProcesses")}
        />
        <TextArea
          label="Private hosts that members may reach"
          mono
          placeholder="wiki.internal"
          hint="One to a line. Otherwise a member's URL cannot lead to loopback or private addresses, or to a name that only a proxy can look up."
          {...bind("allowedHosts")}
        />
        <TextArea
          label="Paths that confined servers may read"
          mono
          placeholder="/opt/tools"
          hint="One to a line, for programs and files that a server needs and its own settings do not name. Members may be able to read them too."
          {...bind("confinedPaths")}
        />
      </Section>
      <Section
        title="Search by meaning"
        description="Optional. With an OpenAI-compatible embeddings endpoint, search also ranks by meaning. Tool descriptions and queries are sent to it."
      >
        <TextField
          label="Embeddings URL"
          mono
          placeholder="http://localhost:11434/v1"
          hint="Leave it empty to turn this off."
          {...bind("embeddings.url")}
        />
        <div className="columns">
          <TextField label="Model" mono placeholder="nomic-embed-text" {...bind("embeddings.model")} />
          <TextField
            label="API key"
            mono
            type="password"
            autoComplete="new-password"
            placeholder="Optional"
            {...bind("embeddings.apiKey")}
          />
        </div>
        <EmbeddingsState status={embeddingsStatus} onCheck={onCheck} />
      </Section>
      <SaveBar draft={draft} pending={save.pending} onDiscard={save.reset} />
      {asking && (
        <ConfirmDialog
          title={`Delete ${plural(asking.deletes.traces, "trace")}?`}
          confirmLabel="Save and delete"
          onConfirm={() => asking.answer(true)}
          onClose={() => asking.answer(false)}
        >
          These limits delete {amountOf(asking.deletes)}, out of {amountOf(traceTotals)}. This cannot be undone.
        </ConfirmDialog>
      )}
    </Form>
  );
}

function EmbeddingsState({ status, onCheck }: { status: Preferences["embeddingsStatus"]; onCheck(): void }): ReactNode {
  const action = <Button onClick={onCheck}>Check again</Button>;
  if (status.state === "off") return null;
  if (status.state === "ready")
    return (
      <Notice tone="success" action={action}>
        Ready.
      </Notice>
    );
  if (status.state === "indexing")
    return (
      <Notice tone="accent" action={action}>
        Indexed {formatNumber(status.done)} of {plural(status.total, "tool")}.
      </Notice>
    );
  return (
    <Notice tone="warning" title="The endpoint is failing, so search ranks by words alone" action={action}>
      {status.cause}
    </Notice>
  );
}
