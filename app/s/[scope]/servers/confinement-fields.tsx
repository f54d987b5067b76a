import { type ComponentProps, type ReactNode, useState } from "react";
import { WAIVER_WARNING } from "../../../../server/domain/confinement.ts";
import type { FieldErrors } from "../../../../server/domain/errors.ts";
import type { ConfineOptions, ServerOptions } from "../../../../server/domain/server-entry.ts";
import { linesOf } from "../../../client/format.ts";
import { useSession } from "../../../client/session.ts";
import { Select, Switch, TextArea } from "../../../components/field.tsx";
import { Notice } from "../../../components/notice.tsx";

type Choice = ServerOptions["confine"];

interface ConfinementFieldsProps {
  value: Choice;
  onChange(value: Choice): void;
  /** Whether it runs on the host for someone other than the owner. */
  byDefault: boolean;
  errors: FieldErrors;
}

const CHOSEN_HINT =
  "It sees only its program, the paths in its entry and the folders given here, and gets only the variables that it names. Pi reaches it through Toolyard.";
const DEFAULT_HINT =
  "It sees its program, its folder, the paths in its entry and those listed under Settings. It has the host's network.";

export function ConfinementFields({ value, onChange, byDefault, errors }: ConfinementFieldsProps): ReactNode {
  const { isAdmin } = useSession();
  const errorOf = (field: string): string | undefined =>
    Object.entries(errors).find(([path]) => path.includes(field))?.[1];
  const list = (name: keyof ConfineOptions): Pick<ComponentProps<typeof Lines>, "lines" | "onChange" | "error"> => ({
    lines: (value && value[name]) || [],
    onChange: (lines) => onChange({ ...value, [name]: lines.length > 0 ? lines : undefined }),
    error: errorOf(`confine.${name}`),
  });
  const control = { disabled: !isAdmin, error: errors["options.confine"] };
  return (
    <>
      {byDefault ? (
        <Select
          label="Confinement"
          hint={value ? CHOSEN_HINT : value === undefined && DEFAULT_HINT}
          value={value ? "chosen" : value === false ? "waived" : "default"}
          onChange={(choice) => onChange({ default: undefined, chosen: {}, waived: false as const }[choice])}
          options={[
            { value: "default", label: "Confined" },
            { value: "chosen", label: "Confined, with chosen folders and hosts" },
            { value: "waived", label: "Not confined" },
          ]}
          {...control}
        />
      ) : (
        <Switch
          label="Confine it"
          hint={CHOSEN_HINT}
          checked={Boolean(value)}
          onChange={(on) => onChange(on ? {} : undefined)}
          {...control}
        />
      )}
      {byDefault && value === false && <WaiverNotice />}
      {value && (
        <div className="columns">
          <Lines
            label="Folders that it may use"
            placeholder="~/shop"
            hint="One to a line. It may read and write in them."
            disabled={!isAdmin}
            {...list("folders")}
          />
          <Lines
            label="Hosts that it may reach"
            placeholder="api.example.com"
            hint="One to a line, or * for any. npx and uvx need their package registry here."
            disabled={!isAdmin}
            {...list("hosts")}
          />
        </div>
      )}
    </>
  );
}

export function WaiverNotice(): ReactNode {
  return (
    <Notice tone="warning" title="This server is not confined">
      {WAIVER_WARNING}
    </Notice>
  );
}

type LinesProps = Omit<ComponentProps<typeof TextArea>, "value" | "onChange"> & {
  lines: string[];
  onChange(lines: string[]): void;
};

/** Keeps blank lines and spaces while they are being typed. */
function Lines({ lines, onChange, ...rest }: LinesProps): ReactNode {
  const [typed, setTyped] = useState("");
  const text = lines.join("\n");
  return (
    <TextArea
      mono
      value={linesOf(typed).join("\n") === text ? typed : text}
      onChange={(next) => (setTyped(next), onChange(linesOf(next)))}
      {...rest}
    />
  );
}
