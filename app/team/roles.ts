import type { ProjectRole } from "../../server/model/people.ts";
import type { Option } from "../components/field.tsx";

export const PROJECT_ROLE_OPTIONS: Option<ProjectRole>[] = [
  { value: "viewer", label: "Viewer" },
  { value: "editor", label: "Editor" },
  { value: "manager", label: "Manager" },
];

export const PROJECT_ROLE_HINTS: Record<ProjectRole, string> = {
  viewer: "Uses the project's tools with their own secrets.",
  editor: "Also changes its servers, exposure and scripts.",
  manager: "Also chooses its members and shared secrets, and sees who called what.",
};

export const ACCOUNT_ROLE_OPTIONS: Option<"member" | "admin">[] = [
  { value: "member", label: "Member" },
  { value: "admin", label: "Admin" },
];

export const ADMIN_POWERS = "An admin manages everybody and every project, and can run programs on the host.";
