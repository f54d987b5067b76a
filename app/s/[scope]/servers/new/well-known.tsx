import type { ReactNode } from "react";
import type { ServerEntry } from "../../../../../server/domain/server-entry.ts";
import { useSession } from "../../../../client/session.ts";
import { Badge } from "../../../../components/badge.tsx";
import { type NewServer, newServerFrom } from "./server-form.tsx";

const npx = (name: string): ServerEntry => ({ command: "npx", args: ["-y", name] });
const SIGN_IN = "Add it, then sign in from its page.";

const SERVERS: { name: string; description: string; entry: ServerEntry; advice?: string }[] = [
  {
    name: "filesystem",
    description: "Read, search and edit files in chosen folders",
    entry: npx("@modelcontextprotocol/server-filesystem"),
    advice: "Under Arguments, add each folder that it may reach on a line of its own.",
  },
  {
    name: "memory",
    description: "Remember facts between sessions in a knowledge graph",
    entry: npx("@modelcontextprotocol/server-memory"),
  },
  {
    name: "playwright",
    description: "Open web pages in a browser, click and fill in forms",
    entry: npx("@playwright/mcp"),
  },
  {
    name: "fetch",
    description: "Fetch a web page as Markdown",
    entry: { command: "uvx", args: ["mcp-server-fetch"] },
    advice: "It needs uv, which provides uvx.",
  },
  {
    name: "github",
    description: "GitHub repositories, issues and pull requests",
    entry: { url: "https://api.githubcopilot.com/mcp/", headers: { Authorization: "Bearer ${GITHUB_TOKEN}" } },
    advice: "It needs a personal access token. Add the server, then store the token as GITHUB_TOKEN under Secrets.",
  },
  {
    name: "linear",
    description: "Linear issues, projects and comments",
    entry: { url: "https://mcp.linear.app/mcp" },
    advice: SIGN_IN,
  },
  {
    name: "notion",
    description: "Search, read and write Notion pages",
    entry: { url: "https://mcp.notion.com/mcp" },
    advice: SIGN_IN,
  },
  {
    name: "sentry",
    description: "Errors and performance data from Sentry",
    entry: { url: "https://mcp.sentry.dev/mcp" },
    advice: SIGN_IN,
  },
];

export function WellKnown({ onChoose }: { onChoose(server: NewServer): void }): ReactNode {
  const { isAdmin } = useSession();
  return (
    <>
      <p className="muted">
        Or start from one of these. Choosing one fills in the form, so you see what it runs before you add it.
      </p>
      <div className="columns well-known">
        {SERVERS.filter(({ entry }) => isAdmin || entry.url).map(({ name, description, entry, advice }) => (
          <button
            key={name}
            type="button"
            className="card padded stack tight"
            onClick={() => onChoose(newServerFrom(name, { ...entry, description }, advice))}
          >
            <span className="row">
              <strong>{name}</strong>
              <Badge>{entry.url ? "remote" : "local"}</Badge>
            </span>
            <span className="hint">{description}</span>
          </button>
        ))}
      </div>
    </>
  );
}
