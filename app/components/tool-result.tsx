import type { ReactNode } from "react";
import { shorten } from "../../server/domain/text.ts";
import type { ContentBlock, ResourceContents, ToolResult } from "../../server/domain/tools.ts";
import { formatJson, formatNumber } from "../client/format.ts";
import { CodeBlock } from "./code-block.tsx";

const SHOWN_MAX_CHARS = 200_000;

function Text({ text }: { text: string }): ReactNode {
  return (
    <>
      <CodeBlock label="Result" code={shorten(text, SHOWN_MAX_CHARS)} />
      {text.length > SHOWN_MAX_CHARS && (
        <p className="hint">
          The first {formatNumber(SHOWN_MAX_CHARS)} of {formatNumber(text.length)} characters.
        </p>
      )}
    </>
  );
}

/** An image is drawn, which runs nothing. Other bytes are only offered as a download. */
function Bytes({ data, mimeType = "binary" }: { data: string; mimeType?: string }): ReactNode {
  if (/^image\/[\w.+-]+$/.test(mimeType))
    return <img className="result-image" alt="The image in the result" src={`data:${mimeType};base64,${data}`} />;
  return (
    <a className="link" download="result" href={`data:application/octet-stream;base64,${data}`}>
      Download ({mimeType})
    </a>
  );
}

export function ResourceView({ resource: { text, blob = "", mimeType } }: { resource: ResourceContents }): ReactNode {
  return text === undefined ? <Bytes data={blob} mimeType={mimeType} /> : <Text text={text} />;
}

export function ContentView({ block }: { block: ContentBlock }): ReactNode {
  if (block.type === "text") return <Text text={block.text} />;
  if (block.type === "image" || block.type === "audio") return <Bytes {...block} />;
  return block.type === "resource" ? <ResourceView resource={block.resource} /> : <Text text={formatJson(block)} />;
}

export function ToolResultView({ result: { content, structuredContent } }: { result: ToolResult }): ReactNode {
  return (
    <div className="stack tight">
      {content.map((block, index) => (
        <ContentView key={index} block={block} />
      ))}
      {structuredContent !== undefined ? (
        <details open={content.length === 0}>
          <summary>Structured content</summary>
          <CodeBlock label="Structured content" code={shorten(formatJson(structuredContent), SHOWN_MAX_CHARS)} />
        </details>
      ) : (
        content.length === 0 && <p className="muted">The result is empty.</p>
      )}
    </div>
  );
}
