"use client";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type FieldErrors, type ToolyardError } from "../../server/domain/errors.ts";
import { shorten } from "../../server/domain/text.ts";
import { type JsonObject } from "../../server/domain/tools.ts";
import { formatJson } from "../client/format.ts";
import { Button } from "./button.tsx";
import { Select, TextArea } from "./field.tsx";
import { Form } from "./form.tsx";
import { type Argument, argumentsIn, readArguments, readJsonArguments, textsFor } from "./schema-arguments.ts";
import { Segmented } from "./segmented.tsx";

const HINT_MAX_CHARS = 400;
const MODES = [
  { value: "form", label: "Form" },
  { value: "json", label: "JSON" },
] as const;

interface ArgumentsFormProps {
  schema: JsonObject;
  initial?: JsonObject;
  onSubmit(args: JsonObject): void;
  submitLabel?: string;
  pending?: boolean;
  error?: ToolyardError;
}

/** A field for each property of a JSON Schema, or the whole value as JSON. An empty field is left out. */
export function ArgumentsForm({
  schema,
  initial = {},
  onSubmit,
  submitLabel = "Run",
  pending,
  error,
}: ArgumentsFormProps): ReactNode {
  const known = argumentsIn(schema);
  /** What the fields cannot show stays as JSON, so that nothing is dropped. */
  const jsonFor = (args: JsonObject): string | undefined => (textsFor(known, args) ? undefined : formatJson(args));
  const [texts, setTexts] = useState(() => textsFor(known, initial) ?? new Map<string, string>());
  const [json, setJson] = useState(() => jsonFor(initial));
  const [problems, setProblems] = useState<FieldErrors>({});
  const typed = json ?? JSON.stringify([...texts].filter(([, text]) => text !== ""));
  const [sent, setSent] = useState(typed);

  function read(): JsonObject | undefined {
    const { args, problems } = json === undefined ? readArguments(known, texts) : readJsonArguments(json);
    setProblems(problems);
    return Object.keys(problems).length === 0 ? args : undefined;
  }
  function switchTo(mode: "form" | "json"): void {
    const args = read();
    if (!args) return;
    if (mode === "json") return setJson(formatJson(args));
    const fitting = textsFor(known, args);
    if (!fitting) return setProblems({ "": "The form has no field for some of these values, so they stay as JSON." });
    setTexts(fitting);
    setJson(undefined);
  }
  function submit(): void {
    const args = read();
    if (!args) return;
    setSent(typed);
    onSubmit(args);
  }

  return (
    <Form onSubmit={submit} error={error} isDirty={typed !== sent}>
      {json !== undefined ? (
        <TextArea label="Arguments as JSON" mono rows={8} value={json} onChange={setJson} error={problems[""]} />
      ) : known.length === 0 ? (
        <p className="muted">It takes no named arguments.</p>
      ) : (
        known.map((argument) => (
          <ArgumentField
            key={argument.name}
            argument={argument}
            value={texts.get(argument.name) ?? ""}
            onChange={(text) => setTexts(new Map(texts).set(argument.name, text))}
            error={Object.hasOwn(problems, argument.name) ? problems[argument.name] : undefined}
          />
        ))
      )}
      <div className="row">
        <Button type="submit" variant="primary" icon={Play} pending={pending}>
          {submitLabel}
        </Button>
        <span className="grow" />
        <Segmented
          label="Enter arguments as"
          options={MODES}
          value={json === undefined ? "form" : "json"}
          onChange={switchTo}
        />
      </div>
    </Form>
  );
}

function ArgumentField({
  argument,
  ...field
}: {
  argument: Argument;
  value: string;
  onChange(text: string): void;
  error?: string;
}): ReactNode {
  const { name, isRequired, isText, choices, type, description } = argument;
  const text = {
    label: isRequired ? name : `${name} (optional)`,
    hint: shorten(description, HINT_MAX_CHARS),
    ...field,
  };
  if (!choices) return <TextArea mono rows={1} placeholder={isText ? undefined : shorten(type, 80)} {...text} />;
  return <Select options={["", ...choices]} {...text} />;
}
