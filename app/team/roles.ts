import type { Option } from "../components/field.tsx";

export const ACCOUNT_ROLE_OPTIONS: Option<"member" | "admin">[] = [
  { value: "member", label: "Member" },
  { value: "admin", label: "Admin" },
];

export const ADMIN_POWERS = "An admin manages everybody and every project, and can run programs on the host.";
