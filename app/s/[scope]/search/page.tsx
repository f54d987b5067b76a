"use client";
import "./search.css";
import { Search, SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { plural } from "../../../../server/domain/text.ts";
import { type Answer, scopeApi } from "../../../client/api.ts";
import { useScope, useServers } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";
import { useQueryParam } from "../../../client/use-query-param.ts";
import { CodeBlock } from "../../../components/code-block.tsx";
import { Select, TextField } from "../../../components/field.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { SearchHit } from "./search-hit.tsx";

/** The first is what an agent gets unless it asks for more. */
const LIMITS = ["5", "10", "20", "50"];

export default function SearchPage(): ReactNode {
  const { slug: scope } = useScope();
  const [inUrl, setInUrl] = useQueryParam("q");
  const [server, setServer] = useQueryParam("server");
  const [limit, setLimit] = useQueryParam("limit", LIMITS[0]);
  // The URL lags behind typing, so the field keeps its own text while it has the focus.
  const [typed, setTyped] = useState<string>();
  const text = typed ?? inUrl;
  const query = { query: text.trim(), limit, ...(server && { server }) };
  const results = useApi(
    ["search", scope, query],
    ["servers", "status", "scripts"],
    () => scopeApi.search.$get({ param: { scope }, query }),
    {
      enabled: query.query !== "",
      keepPrevious: true,
    },
  );
  const names = new Set([...(useServers().data?.servers.map(({ name }) => name) ?? []), server].filter(Boolean));
  return (
    <Page title="Search" width="wide" description="What an agent gets when it looks for a tool, and why.">
      <div className="search-form" role="search">
        <TextField
          label="Query"
          type="search"
          autoFocus
          maxLength={1000}
          placeholder="What should the tool do?"
          value={text}
          onChange={(value) => (setTyped(value), setInUrl(value))}
          onBlur={() => setTyped(undefined)}
        />
        <Select
          label="Server"
          value={server}
          onChange={setServer}
          options={[{ value: "", label: "All servers" }, ...names]}
        />
        <Select label="Results" value={limit} onChange={setLimit} options={[...new Set([...LIMITS, limit])]} />
      </div>
      {query.query === "" ? (
        <Empty icon={Search} title="Try a search">
          Describe a task as an agent might, such as “list the files in a folder”. Spanish and typing slips work too.
        </Empty>
      ) : (
        <Loaded query={results}>{(answer) => <Results {...answer} />}</Loaded>
      )}
    </Page>
  );
}

function Results({ hits, unsearched, agentText }: Answer<typeof scopeApi.search.$get>): ReactNode {
  const scale = Math.max(...hits.flatMap(({ reasons }) => reasons.map(({ points }) => Math.abs(points))));
  return (
    <>
      {unsearched.length > 0 && (
        <Notice tone="warning" title={`${plural(unsearched.length, "server")} could not be searched`}>
          {unsearched.map((problem) => (
            <p key={problem} className="prose">
              {problem}
            </p>
          ))}
        </Notice>
      )}
      <div className="search-results">
        <Section
          title="Ranking"
          description={
            <span role="status">{plural(hits.length, "tool")}. The points of each reason add up to the score.</span>
          }
        >
          {hits.length === 0 ? (
            <Empty icon={SearchX} title="No tool matches">
              Hidden tools are never found. If a tool should match, put these words in its description or its server's.
            </Empty>
          ) : (
            <ol className="card divided search-hits" aria-label="Hits">
              {hits.map((hit, index) => (
                <SearchHit key={hit.name} hit={hit} rank={index + 1} scale={scale} />
              ))}
            </ol>
          )}
        </Section>
        <Section title="What the agent gets" description="The exact answer of tool_search.">
          <CodeBlock label="The agent's text" code={agentText} />
        </Section>
      </div>
    </>
  );
}
