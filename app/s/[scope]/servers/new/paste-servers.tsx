import { FileJson, Upload } from "lucide-react";
import type { InferRequestType } from "hono/client";
import { type ReactNode, useRef } from "react";
import { API_DOCUMENT_MAX_BYTES, isApiDocument, isApiDocumentUrl } from "../../../../../server/domain/rest-api.ts";
import { api, scopeApi } from "../../../../client/api.ts";
import { useScope, useSession } from "../../../../client/session.ts";
import { useApi } from "../../../../client/use-api.ts";
import { useSettled } from "../../../../client/use-settled.ts";
import { Button } from "../../../../components/button.tsx";
import { Select, TextArea } from "../../../../components/field.tsx";
import { ErrorNotice } from "../../../../components/notice.tsx";
import { toast } from "../../../../components/toast.tsx";
import { ApiOffer } from "./api-offer.tsx";
import { ImportPreview, type PreviewHandlers } from "./import-preview.tsx";

export type Source = InferRequestType<typeof scopeApi.import.preview.$post>["json"];

const SHOWN_MAX_CHARS = 200_000;
const EXAMPLES = `https://example.com/mcp

npx -y @modelcontextprotocol/server-filesystem ~/code/shop

{ "mcpServers": { … } }`;

export function PasteServers({
  source,
  onChange,
  expectsApi,
  ...handlers
}: PreviewHandlers & {
  source: Source;
  /** Whatever is given is taken for an OpenAPI document. */
  expectsApi: boolean;
  onChange(source: Source): void;
}): ReactNode {
  const { slug: scope } = useScope();
  const { isOwner } = useSession();
  const picker = useRef<HTMLInputElement>(null);
  const settled = useSettled(source);
  const text = settled.text?.trim() ?? "";
  const isApi = text !== "" && (expectsApi || isApiDocumentUrl(text) || isApiDocument(text));
  const isGiven = !isApi && Boolean(settled.file ?? text);
  // A text area with megabytes in it makes the whole page slow.
  const isLong = (source.text?.length ?? 0) > SHOWN_MAX_CHARS;
  const hostFiles = useApi(["client-files"], [], () => api["client-files"].$get(), { enabled: isOwner }).data?.files;
  const files = (!expectsApi && hostFiles) || [];
  const preview = useApi(
    ["import-preview", scope, settled],
    ["servers"],
    () => scopeApi.import.preview.$post({ param: { scope }, json: settled }),
    { enabled: isGiven, keepPrevious: true },
  );
  const found = isGiven && !preview.error ? preview.data : undefined;
  const problem = isGiven ? preview.error : null;

  async function upload(file: File | undefined): Promise<void> {
    if (file && file.size > API_DOCUMENT_MAX_BYTES)
      toast(`${file.name} is over the limit of 16 MiB.`, { tone: "danger" });
    else if (file) onChange({ text: await file.text() });
  }

  return (
    <>
      <TextArea
        label={expectsApi ? "OpenAPI document, or its URL" : "URL, command line or config"}
        mono
        rows={7}
        autoFocus
        placeholder={expectsApi ? "https://api.example.com/openapi.json" : EXAMPLES}
        value={isLong ? "" : (source.text ?? "")}
        onChange={(text) => onChange({ text, from: text ? source.from : undefined })}
        hint={
          isLong
            ? "That text is too long to show here. It is read all the same."
            : expectsApi
              ? "Swagger 2.0 or OpenAPI 3, as JSON or YAML. No operation is called until you call it."
              : "From a README, or from Claude, Cursor, VS Code, Codex and others. Nothing runs until you test or add it."
        }
        error={settled.file ? undefined : problem?.message}
      />
      <div className="row">
        <input
          ref={picker}
          type="file"
          hidden
          aria-label="Config file"
          onChange={({ target }) => void upload(target.files?.[0]).finally(() => (target.value = ""))}
        />
        <Button small icon={Upload} onClick={() => picker.current?.click()}>
          Upload a file
        </Button>
        {files.length > 0 && <span className="hint">Found on this machine:</span>}
        {files.map(({ path, label }) => (
          <Button
            key={path}
            small
            icon={FileJson}
            title={path}
            aria-pressed={source.file === path}
            onClick={() => onChange({ file: path })}
          >
            {label}
          </Button>
        ))}
        <span className="grow" />
        {source.text && (found || source.from) && (
          <Select
            label="Read as"
            hideLabel
            value={source.from ?? ""}
            onChange={(from) => onChange({ ...source, from: from || undefined })}
            options={[
              { value: "", label: source.from ? "Detect the format" : `Detected: ${found?.format}` },
              ...(preview.data?.formats ?? (source.from ? [{ id: source.from, label: source.from }] : [])).map(
                ({ id, label }) => ({ value: id, label: `Read as ${label}` }),
              ),
            ]}
          />
        )}
      </div>
      {problem && settled.file && <ErrorNotice error={problem} />}
      {isApi && <ApiOffer document={text} isStale={source !== settled} onAdded={handlers.onAdded} />}
      {found && (
        <ImportPreview
          found={found}
          source={settled}
          isStale={source !== settled || preview.isPlaceholderData}
          {...handlers}
        />
      )}
    </>
  );
}
