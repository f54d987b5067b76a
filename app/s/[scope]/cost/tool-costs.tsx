import { type ReactNode, useState } from "react";
import { plural } from "../../../../server/domain/text.ts";
import type { DraftCost, ServerCost, ToolCost } from "../../../../server/tools/cost/cost-reports.ts";
import { formatNumber } from "../../../client/format.ts";
import { serverPath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { useQueryParam } from "../../../client/use-query-param.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { Select } from "../../../components/field.tsx";
import { Link } from "../../../components/link.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { type Column, Table } from "../../../components/table.tsx";
import { TokenBar } from "./token-bar.tsx";
import { type Client, useDraftCost } from "./use-cost.ts";

const TOOLS_PER_STEP = 50;

export function ToolCosts({ servers, client }: { servers: ServerCost[]; client: Client }): ReactNode {
  const [wanted, setWanted] = useQueryParam("server");
  const names = servers.filter(({ toolCount }) => toolCount).map(({ name }) => name);
  const server = names.includes(wanted) ? wanted : names[0];
  if (server === undefined) return null;
  return (
    <Section
      title="By tool"
      description="Only a direct tool is paid for in every request. The others cost nothing until they are looked up."
      actions={<Select label="Server" hideLabel value={server} onChange={setWanted} options={names} />}
    >
      <ToolsOfServer key={server} server={server} client={client} />
    </Section>
  );
}

function ToolsOfServer({ server, client }: { server: string; client: Client }): ReactNode {
  const { slug } = useScope();
  const [shown, setShown] = useState(TOOLS_PER_STEP);
  function table({ tools }: DraftCost): ReactNode {
    const rows = tools.toSorted((a, b) => b.now[client] - a.now[client] || b.direct[client] - a.direct[client]);
    const scale = Math.max(...tools.map(({ direct }) => direct[client]));
    const columns: Column<ToolCost>[] = [
      {
        header: "Tool",
        cell: ({ name }) => (
          <Link className="row-link mono" href={serverPath(slug, server, { tool: name })}>
            {name}
          </Link>
        ),
      },
      { header: "Exposure", optional: true, cell: ({ exposure }) => <Badge tone={exposure}>{exposure}</Badge> },
      { header: "Now", kind: "number", cell: ({ now }) => formatNumber(now[client]) },
      {
        header: "When direct",
        cell: ({ direct, now }) => (
          <TokenBar tokens={direct[client]} scale={scale} tone={now[client] > 0 ? "direct" : "neutral"} />
        ),
      },
    ];
    return (
      <div className="stack cost-tools">
        <Table
          label={`Tokens by tool of ${server}`}
          rows={rows.slice(0, shown)}
          rowKey={({ name }) => name}
          columns={columns}
        />
        {rows.length > shown && (
          <Button onClick={() => setShown(shown + TOOLS_PER_STEP)}>Show more of {plural(rows.length, "tool")}</Button>
        )}
      </div>
    );
  }
  return <Loaded query={useDraftCost(server, {})}>{table}</Loaded>;
}
