import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import type { FieldErrors } from "../../../../server/domain/errors.ts";
import { useSession } from "../../../client/session.ts";
import { Button, IconButton } from "../../../components/button.tsx";
import { FieldError, Select, TextArea, TextField } from "../../../components/field.tsx";
import { Segmented } from "../../../components/segmented.tsx";
import type { Pair, TransportValues } from "./transport-values.ts";

const OAUTH_FIELDS = [
  ["clientId", "Client ID"],
  ["clientSecret", "Client secret"],
  ["scope", "Scopes"],
  ["clientName", "Client name"],
  ["callbackPort", "Callback port"],
  ["callbackUrl", "Callback URL"],
  ["authServerMetadataUrl", "Authorization server metadata URL"],
  ["authorizationUrl", "Sign-in page, without metadata"],
  ["tokenUrl", "Token URL, without metadata"],
] as const;
const GRANTS = [
  { value: "", label: "Each person, in a browser" },
  { value: "client_credentials", label: "Nobody: client credentials" },
];
const REGISTRATIONS = [
  { value: "", label: "Default" },
  { value: "auto", label: "Whichever the server supports" },
  { value: "dcr", label: "Dynamic registration" },
  { value: "cimd", label: "Client metadata document" },
];

interface TransportFieldsProps {
  value: TransportValues;
  onChange(value: TransportValues): void;
  errors: FieldErrors;
}

export function TransportFields({ value, onChange, errors }: TransportFieldsProps): ReactNode {
  const { isAdmin } = useSession();
  const bind = <Name extends keyof TransportValues>(
    name: Name,
  ): { value: TransportValues[Name]; onChange(next: TransportValues[Name]): void } => ({
    value: value[name],
    onChange: (next) => onChange({ ...value, [name]: next }),
  });
  const bindOAuth = (
    name: keyof TransportValues["oauth"],
  ): { value: string; onChange(text: string): void; error?: string } => ({
    value: String(value.oauth[name] ?? ""),
    onChange: (text) => onChange({ ...value, oauth: { ...value.oauth, [name]: text } }),
    error: errors[`oauth.${name}`],
  });
  const isApi = value.kind === "openapi";
  const kinds = [
    {
      value: "stdio",
      label: "Local program",
      disabled: !isAdmin,
      title: isAdmin ? undefined : "Only the owner and admins can define a program.",
    },
    { value: "http", label: "Remote URL" },
    { value: "sse", label: "Legacy SSE" },
    { value: "openapi", label: "REST API" },
  ] as const;
  return (
    <>
      <Segmented label="Kind of server" options={kinds} {...bind("kind")} />
      {value.kind === "stdio" ? (
        <fieldset className="stack" disabled={!isAdmin}>
          <TextField label="Command" mono placeholder="npx" {...bind("command")} error={errors.command} />
          <TextArea
            label="Arguments"
            mono
            hint={
              'One to a line, without quotes. No shell reads them. Write an empty one as "", and one with line breaks as "a\\nb".'
            }
            {...bind("args")}
            error={errors.args}
          />
          <TextField
            label="Working folder"
            mono
            placeholder="~/code/shop"
            hint="Optional. Relative paths in the arguments start here."
            {...bind("cwd")}
            error={errors.cwd}
          />
          <Pairs title="Environment" noun="variable" field="env" {...bind("env")} errors={errors} />
        </fieldset>
      ) : (
        <>
          <TextField
            label={isApi ? "Base URL" : "URL"}
            mono
            inputMode="url"
            placeholder={isApi ? "https://api.example.com/v1" : "https://example.com/mcp"}
            {...bind("url")}
            error={errors.url}
          />
          {isApi && (
            <TextField
              label="OpenAPI document"
              mono
              inputMode="url"
              placeholder="https://api.example.com/openapi.json"
              hint="Below, a header whose name starts with ? is sent as a query parameter."
              {...bind("openapi")}
              error={errors.openapi}
            />
          )}
          <Pairs title="Headers" noun="header" field="headers" {...bind("headers")} errors={errors} />
          <details>
            <summary>OAuth</summary>
            <div className="stack">
              <p className="hint">Most servers need none of this: add the server, then sign in from its page.</p>
              <div className="columns">
                <Select label="Who signs in" options={GRANTS} {...bindOAuth("grantType")} />
                {OAUTH_FIELDS.map(([name, label]) => (
                  <TextField key={name} label={label} mono {...bindOAuth(name)} />
                ))}
                <Select label="Client registration" options={REGISTRATIONS} {...bindOAuth("clientRegistration")} />
              </div>
              <FieldError>{errors.oauth}</FieldError>
            </div>
          </details>
        </>
      )}
    </>
  );
}

interface PairsProps {
  title: string;
  noun: string;
  field: string;
  value: Pair[];
  onChange(pairs: Pair[]): void;
  errors: FieldErrors;
}

function Pairs({ title, noun, field, value: pairs, onChange, errors }: PairsProps): ReactNode {
  return (
    <fieldset className="stack tight">
      <legend>{title}</legend>
      {pairs.map(([name, value], index) => {
        const isRepeated = name !== "" && pairs.findIndex(([other]) => other.trim() === name.trim()) < index;
        const about = `${noun} ${index + 1}`;
        return (
          <div key={index} className="pair-row">
            <TextField
              label={`Name of ${about}`}
              hideLabel
              mono
              placeholder="Name"
              autoFocus={!name && !value}
              data-repeated={isRepeated}
              value={name}
              onChange={(text) => onChange(pairs.with(index, [text, value]))}
              error={isRepeated ? "This name is here twice." : undefined}
            />
            <TextField
              label={`Value of ${about}`}
              hideLabel
              mono
              placeholder="Value"
              value={value}
              onChange={(text) => onChange(pairs.with(index, [name, text]))}
              error={errors[`${field}.${name.trim()}`]}
            />
            <IconButton icon={X} label={`Remove ${about}`} onClick={() => onChange(pairs.toSpliced(index, 1))} />
          </div>
        );
      })}
      <FieldError>{errors[field]}</FieldError>
      <div className="row">
        <Button small icon={Plus} onClick={() => onChange([...pairs, ["", ""]])}>
          Add {noun}
        </Button>
        {pairs.length > 0 && (
          <span className="hint">
            <code>{"${NAME}"}</code> stands for a secret, and <code>!command</code> for what a command prints.
          </span>
        )}
      </div>
    </fieldset>
  );
}
