"use client";
import { Check, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "./button.tsx";
import { toast } from "./toast.tsx";

const COPIED_SHOWN_MS = 1500;

export function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), COPIED_SHOWN_MS);
    } catch {
      toast("The browser does not let this page copy. Select the text and copy it yourself.", { tone: "danger" });
    }
  }
  return <IconButton icon={isCopied ? Check : Copy} label={isCopied ? "Copied" : label} onClick={() => void copy()} />;
}

/** Text to read or copy. `label` is its accessible name. */
export function CodeBlock({ code, label }: { code: string; label: string }): ReactNode {
  return (
    <div className="code-block">
      <pre role="group" aria-label={label} tabIndex={0}>
        {code}
      </pre>
      <CopyButton text={code} label={`Copy ${label.charAt(0).toLowerCase()}${label.slice(1)}`} />
    </div>
  );
}
