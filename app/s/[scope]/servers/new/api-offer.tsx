import { type ReactNode, useState } from "react";
import { servedAt } from "../../../../../server/domain/rest-api.ts";
import type { ServerEntry } from "../../../../../server/domain/server-entry.ts";
import { plural } from "../../../../../server/domain/text.ts";
import { variablesIn } from "../../../../../server/domain/values.ts";
import { type Answer, scopeApi } from "../../../../client/api.ts";
import { useScope } from "../../../../client/session.ts";
import { useApi } from "../../../../client/use-api.ts";
import { Select, TextField } from "../../../../components/field.tsx";
import { Form, SubmitRow } from "../../../../components/form.tsx";
import { ErrorNotice, Notice } from "../../../../components/notice.tsx";
import { Loading } from "../../../../components/states.tsx";
import { useAddServer } from "./use-add-server.ts";

const SHOWN_MAX = 100;

type Offer = Answer<typeof scopeApi.openapi.$post>;

interface ApiOfferProps {
  /** The document's text or URL. */
  document: string;
  /** The text changed since, and nobody may add what they have not seen. */
  isStale: boolean;
  onAdded(path: string): void;
}

export function ApiOffer({ document, ...rest }: ApiOfferProps): ReactNode {
  const { slug: scope } = useScope();
  const { data, error, dataUpdatedAt } = useApi(["api-offer", scope, document], [], () =>
    scopeApi.openapi.$post({ param: { scope }, json: { document } }),
  );
  if (error) return <ErrorNotice title="The document was not read" error={error} />;
  return data ? <OfferForm key={dataUpdatedAt} offer={data} {...rest} /> : <Loading />;
}

function OfferForm({ offer, isStale, onAdded }: Omit<ApiOfferProps, "document"> & { offer: Offer }): ReactNode {
  const { isProject } = useScope();
  const [name, setName] = useState(offer.name);
  const [url, setUrl] = useState(offer.entry.url ?? "");
  const [label, setLabel] = useState(offer.credentials[0]?.label ?? "");
  const [typed, setTyped] = useState<Record<string, string>>({});
  const bind = (key: string): { value: string; onChange(text: string): void } => ({
    value: typed[key] ?? "",
    onChange: (text) => setTyped({ ...typed, [key]: text }),
  });
  const bearer = { label: "Bearer token", headers: { Authorization: `Bearer \${${offer.tokenName}}` } };
  const credentials: Offer["credentials"] = offer.credentials.length > 0 ? offer.credentials : [bearer];
  const { headers = {}, oauth } = credentials.find((each) => each.label === label) ?? {};
  const secretNames = Object.values(headers).flatMap(variablesIn);
  const clientSecret = oauth && typed[offer.clientSecretName] ? [offer.clientSecretName] : [];
  const client = {
    clientId: typed.clientId?.trim() || undefined,
    clientSecret: clientSecret[0] && `\${${clientSecret[0]}}`,
  };
  const entry = {
    ...offer.entry,
    url: url.trim(),
    ...(Object.keys(headers).length > 0 && { headers }),
    ...(oauth && { oauth: { ...oauth, ...client } }),
  } as ServerEntry;
  const operations = servedAt(entry.url ?? "", offer.operations);
  const add = useAddServer(onAdded);
  const secrets = Object.fromEntries([...secretNames, ...clientSecret].map((each) => [each, typed[each] ?? ""]));
  return (
    <Form error={add.error} onSubmit={() => add.run({ name: name.trim(), entry, secrets })}>
      <h2>
        {offer.title} {offer.version && <span className="hint">version {offer.version}</span>}
      </h2>
      <TextField label="Name" mono value={name} onChange={setName} error={add.fields.name} />
      <TextField
        label="Base URL"
        mono
        inputMode="url"
        hint="Every call goes here, with the credential below."
        value={url}
        onChange={setUrl}
        error={add.fields.url}
      />
      <Select
        label="Credential"
        value={label}
        onChange={setLabel}
        options={[...credentials.map(({ label }) => ({ value: label, label })), { value: "", label: "None" }]}
      />
      {secretNames.map((secret) => (
        <TextField
          key={secret}
          label={secret}
          mono
          type={/_USER(_\d+)?$/.test(secret) ? "text" : "password"}
          autoComplete="off"
          hint={`It is stored as your own secret${isProject ? ", and each member stores theirs" : ""}. You can also add it later, under Secrets.`}
          {...bind(secret)}
        />
      ))}
      {oauth && (
        <div className="columns">
          <TextField
            label="Client ID"
            mono
            hint={`Register an app at ${URL.parse(oauth.tokenUrl ?? oauth.authServerMetadataUrl ?? "")?.host ?? "the provider"} to get one.`}
            {...bind("clientId")}
            error={add.fields["oauth.clientId"]}
          />
          <TextField
            label="Client secret"
            mono
            type="password"
            autoComplete="off"
            {...bind(offer.clientSecretName)}
            error={add.fields["oauth.clientSecret"]}
          />
        </div>
      )}
      {offer.warnings.length > 0 && (
        <Notice tone="warning" title="Some of the document cannot be used">
          <span className="prose">{offer.warnings.join("\n")}</span>
        </Notice>
      )}
      <SubmitRow disabled={isStale || operations.length === 0} pending={add.pending}>
        Add server
      </SubmitRow>
      <OperationList operations={operations} />
    </Form>
  );
}

function OperationList({ operations }: Pick<Offer, "operations">): ReactNode {
  return (
    <section className="card padded stack tight" aria-label="Operations">
      <h3>
        {plural(operations.length, "operation")} to add as {operations.length === 1 ? "a tool" : "tools"}
      </h3>
      {operations.slice(0, SHOWN_MAX).map(({ tool, method, path, summary }) => (
        <div key={tool} className="prose">
          <strong className="mono">{tool}</strong>{" "}
          <span className="mono muted">
            {method} {path}
          </span>
          <div className="hint truncate">{summary}</div>
        </div>
      ))}
      {operations.length > SHOWN_MAX && <p className="hint">The server&apos;s page lists the rest.</p>}
    </section>
  );
}
