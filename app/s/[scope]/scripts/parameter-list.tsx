import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import type { FieldErrors } from "../../../../server/domain/errors.ts";
import type { SavedScript } from "../../../../server/domain/saved-script.ts";
import { Button, IconButton } from "../../../components/button.tsx";
import { FieldError, Select, Switch, TextField } from "../../../components/field.tsx";

type Parameter = SavedScript["parameters"][number];

/** A value of each type. The schema's own list would bring zod into the page, whose use of eval the policy reports. */
export const BLANK_VALUES: Record<Parameter["type"], unknown> = {
  string: "",
  number: 0,
  boolean: false,
  array: [],
  object: {},
};
const TYPE_OPTIONS = Object.keys(BLANK_VALUES) as Parameter["type"][];

const READ_ARGUMENT = /(?<![\w$.])args(?:\??\.|\[["'])([A-Za-z]\w*)/g;
const UNPACKED_ARGUMENTS = /\{([^{}]*)\}\s*=\s*args(?![\w$.[]|\?\.)/g;
const UNPACKED_NAME = /(?:^|,)\s*([A-Za-z]\w*)/g;

function newParameter(name: string): Parameter {
  return { name, type: "string", description: "", required: true };
}

/** A parameter for each `args.name`, `args["name"]` and `const { name } = args` in the script. */
export function parametersIn(code: string): Parameter[] {
  const unpacked = [...code.matchAll(UNPACKED_ARGUMENTS)].flatMap(([, list = ""]) => [...list.matchAll(UNPACKED_NAME)]);
  const names = [...unpacked, ...code.matchAll(READ_ARGUMENT)].map(([, name = ""]) => name);
  return [...new Set(names)].map(newParameter);
}

interface ParameterListProps {
  code: string;
  parameters: Parameter[];
  errors: FieldErrors;
  onChange(parameters: Parameter[]): void;
}

export function ParameterList({ code, parameters, errors, onChange }: ParameterListProps): ReactNode {
  const missing = parametersIn(code).filter((used) => !parameters.some(({ name }) => name === used.name));
  return (
    <div className="stack tight" role="group" aria-label="Parameters">
      <h3>Parameters</h3>
      <p className="hint">
        The script reads each as <code>args.name</code>. Put one in place of any value that should vary.
      </p>
      {parameters.map((parameter, index) => {
        const edit = (change: Partial<Parameter>): void =>
          onChange(parameters.with(index, { ...parameter, ...change }));
        const label = `Parameter ${index + 1}`;
        return (
          <div key={index} className="card scripts-parameter" role="group" aria-label={label}>
            <TextField
              hideLabel
              mono
              label={`${label} name`}
              placeholder="name"
              value={parameter.name}
              onChange={(name) => edit({ name })}
              error={errors[`parameters.${index}.name`]}
            />
            <Select
              hideLabel
              label={`${label} type`}
              options={TYPE_OPTIONS}
              value={parameter.type}
              onChange={(type) => edit({ type })}
            />
            <Switch label="Required" checked={parameter.required} onChange={(required) => edit({ required })} />
            <IconButton
              icon={X}
              label={`Remove ${label.toLowerCase()}`}
              onClick={() => onChange(parameters.toSpliced(index, 1))}
            />
            <TextField
              hideLabel
              label={`${label} description`}
              placeholder="What a model should pass here"
              value={parameter.description}
              onChange={(description) => edit({ description })}
              error={errors[`parameters.${index}.description`]}
            />
          </div>
        );
      })}
      <FieldError>{errors.parameters}</FieldError>
      <div className="row">
        {[...missing, newParameter("")].map((parameter) => (
          <Button key={parameter.name} small icon={Plus} onClick={() => onChange([...parameters, parameter])}>
            {parameter.name ? `Add ${parameter.name}` : "Add parameter"}
          </Button>
        ))}
      </div>
    </div>
  );
}
