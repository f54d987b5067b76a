import type { ToolAnnotations } from "./tools.ts";

export const TOOL_TRAITS = ["read-only", "writing", "destructive", "non-idempotent", "open-world"] as const;
export type ToolTrait = (typeof TOOL_TRAITS)[number];

/** A missing hint has the protocol's default, which is always the riskier reading. */
export function hasTrait(annotations: ToolAnnotations | undefined, trait: ToolTrait): boolean {
  const writes = annotations?.readOnlyHint !== true;
  switch (trait) {
    case "read-only":
      return !writes;
    case "writing":
      return writes;
    case "destructive":
      return writes && annotations?.destructiveHint !== false;
    case "non-idempotent":
      return writes && annotations?.idempotentHint !== true;
    case "open-world":
      return annotations?.openWorldHint !== false;
  }
}
