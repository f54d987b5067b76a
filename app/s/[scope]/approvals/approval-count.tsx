import type { ReactNode } from "react";
import { Badge } from "../../../components/badge.tsx";
import { useApprovals } from "./use-approvals.ts";

export function ApprovalCount(): ReactNode {
  const count = useApprovals().data?.approvals.length;
  if (!count) return null;
  return (
    <span style={{ marginLeft: "auto" }}>
      <Badge tone="warning">
        {count}
        <span className="visually-hidden"> waiting</span>
      </Badge>
    </span>
  );
}
