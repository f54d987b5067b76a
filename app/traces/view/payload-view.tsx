import type { ReactNode } from "react";
import { isJsonObject, type ToolResult } from "../../../server/domain/tools.ts";
import type { Payload } from "../../../server/domain/traces.ts";
import { formatJson, formatNumber } from "../../client/format.ts";
import { Badge } from "../../components/badge.tsx";
import { CodeBlock } from "../../components/code-block.tsx";
import { ToolResultView } from "../../components/tool-result.tsx";

export function CutNote({ payload }: { payload: Payload | undefined }): ReactNode {
  if (!payload?.cut) return null;
  return (
    <p className="hint">
      <Badge tone="warning">Cut</Badge> The trace kept only the start of about {formatNumber(payload.chars)} characters.
    </p>
  );
}

function isWellFormed(block: unknown): boolean {
  if (!isJsonObject(block)) return false;
  return block.type === "text"
    ? typeof block.text === "string"
    : block.type !== "resource" || isJsonObject(block.resource);
}

/** A cut can end an image anywhere, so of a cut result only the text is shown. Anything odd is shown as JSON. */
function resultIn({ value, cut }: Payload): ToolResult | undefined {
  if (!isJsonObject(value) || !Array.isArray(value.content) || !value.content.every(isWellFormed)) return undefined;
  const result = value as unknown as ToolResult;
  const texts = result.content.filter(({ type }) => type === "text");
  return !cut ? result : texts.length > 0 ? { content: texts } : undefined;
}

export function PayloadView({
  label,
  payload,
  isResult,
}: {
  label: string;
  payload: Payload;
  isResult?: boolean;
}): ReactNode {
  const { value } = payload;
  const result = isResult ? resultIn(payload) : undefined;
  return (
    <div className="stack tight">
      <CutNote payload={payload} />
      {result ? (
        <ToolResultView result={result} />
      ) : (
        <CodeBlock label={label} code={typeof value === "string" ? value : formatJson(value)} />
      )}
    </div>
  );
}
