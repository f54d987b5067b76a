import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./badge.tsx";
import { CodeBlock } from "./code-block.tsx";

const ICONS = { neutral: Info, accent: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

interface NoticeProps {
  tone?: Tone;
  title?: ReactNode;
  /** The fix. */
  action?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone = "neutral", title, action, children }: NoticeProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === "danger" ? "alert" : undefined}>
      <Icon />
      <div className="notice-text">
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export function Notices({ texts = [], ...look }: NoticeProps & { texts?: readonly string[] }): ReactNode {
  return texts.map((text) => (
    <Notice key={text} {...look}>
      <span className="prose">{text}</span>
    </Notice>
  ));
}

/** A failure, with what the server last wrote to stderr. */
export function ErrorNotice({
  error,
  ...rest
}: NoticeProps & { error: { message: string; stderr?: string } }): ReactNode {
  return (
    <Notice tone="danger" {...rest}>
      <p className="prose">{error.message}</p>
      {error.stderr && <CodeBlock label="Last stderr lines" code={error.stderr} />}
    </Notice>
  );
}
