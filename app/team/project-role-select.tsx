import type { ReactNode } from "react";
import type { ProjectRole } from "../../server/domain/people.ts";
import { type Option, Select } from "../components/field.tsx";

const OPTIONS: Option<ProjectRole>[] = [
  { value: "viewer", label: "Viewer" },
  { value: "editor", label: "Editor" },
  { value: "manager", label: "Manager" },
];

const HINTS: Record<ProjectRole, string> = {
  viewer: "Uses the project's tools with their own secrets.",
  editor: "Also changes its servers, exposure and scripts.",
  manager: "Also chooses its members and shared secrets, and sees who called what.",
};

interface Props {
  value: ProjectRole;
  onChange(role: ProjectRole): void;
  /** In a table's row: whose role it is. That leaves out the label and the hint. */
  of?: string;
}

export function ProjectRoleSelect({ of, ...select }: Props): ReactNode {
  const text = of ? { label: `Role of ${of}`, hideLabel: true } : { label: "Role", hint: HINTS[select.value] };
  return <Select options={OPTIONS} {...text} {...select} />;
}
