import { Fragment, type ReactNode } from "react";
import { revealInvisible } from "../../server/domain/invisible.ts";
import type { ServerEntry } from "../../server/domain/server-entry.ts";
import { toLine } from "../client/one-line.ts";

/** A word that holds a space is quoted, so that it cannot pass for two. */
function commandLine({ command = "", args = [] }: ServerEntry): string {
  return [command, ...args].map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

/** All that says what a server runs or where it is reached, whole. People decide whether to trust it by this. */
export function Destination({ entry }: { entry: ServerEntry }): ReactNode {
  const lines = (values: object | undefined, sign: string): string =>
    Object.entries(values ?? {})
      .map(([name, value]) => `${name}${sign}${toLine(String(value))}`)
      .join("\n");
  const facts = Object.entries({
    Command: entry.command && commandLine(entry),
    [entry.type === "sse" ? "URL (legacy SSE)" : "URL"]: entry.url,
    "OpenAPI document": entry.openapi,
    Folder: entry.cwd,
    Environment: lines(entry.env, "="),
    Headers: lines(entry.headers, ": "),
    OAuth: lines(entry.oauth, ": "),
    "Pi's sign-in": entry.auth?.provider,
  });
  return (
    <dl className="facts">
      {facts.map(
        ([name, value]) =>
          value && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd className="mono prose">{revealInvisible(value)}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
