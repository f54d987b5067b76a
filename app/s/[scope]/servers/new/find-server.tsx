import { Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { RegistryServer } from "../../../../../server/domain/registry.ts";
import { scopeApi } from "../../../../client/api.ts";
import { useScope } from "../../../../client/session.ts";
import { useAction } from "../../../../client/use-api.ts";
import { Badge } from "../../../../components/badge.tsx";
import { Button } from "../../../../components/button.tsx";
import { TextField } from "../../../../components/field.tsx";
import { Form } from "../../../../components/form.tsx";
import { Empty } from "../../../../components/states.tsx";
import { RegistryOffer } from "./registry-offer.tsx";

interface FindServerProps {
  onAdded(path: string): void;
  /** Shown until there is a search. */
  children: ReactNode;
}

export function FindServer({ onAdded, children }: FindServerProps): ReactNode {
  const { slug: scope } = useScope();
  const [typed, setTyped] = useState("");
  const [found, setFound] = useState<{ query: string; servers: RegistryServer[]; cursor?: string }>();
  const [chosen, setChosen] = useState<RegistryServer>();
  const search = useAction(
    (query: { query: string; cursor?: string }) => scopeApi.registry.$get({ param: { scope }, query }),
    {
      inline: true,
      refresh: false,
      onDone: ({ servers, nextCursor }, { query, cursor }) =>
        setFound({ query, cursor: nextCursor, servers: [...((cursor && found?.servers) || []), ...servers] }),
    },
  );
  if (chosen) return <RegistryOffer server={chosen} onBack={() => setChosen(undefined)} onAdded={onAdded} />;
  return (
    <>
      <Form onSubmit={() => search.run({ query: typed })} error={search.error}>
        <div className="row top found-heading">
          <TextField
            label="Search the MCP registry"
            hideLabel
            type="search"
            autoFocus
            placeholder="Search the MCP registry"
            hint="The first word must be in the server's name, such as postgres. Toolyard asks the registry only when you search."
            value={typed}
            onChange={setTyped}
            error={search.fields.query}
          />
          <Button type="submit" icon={Search} pending={search.pending}>
            Search
          </Button>
        </div>
      </Form>
      {!found && children}
      {found?.servers.length === 0 && (
        <Empty title="No server matches">Try a shorter word, or a product&apos;s name.</Empty>
      )}
      <div className="stack tight well-known">
        {found?.servers.map((server) => (
          <button key={server.name} type="button" className="card padded stack tight" onClick={() => setChosen(server)}>
            <span className="row">
              <strong className="prose">{server.name}</strong>
              <Badge>{server.version}</Badge>
              {server.deprecation !== undefined && <Badge tone="warning">deprecated</Badge>}
            </span>
            <span className="prose">{server.description}</span>
            <span className="hint prose">
              Verified namespace: {server.namespace}. Repository: {server.repository ?? "none given"}
            </span>
          </button>
        ))}
      </div>
      {found?.cursor && (
        <div className="row">
          <Button pending={search.pending} onClick={() => search.run({ query: found.query, cursor: found.cursor })}>
            Show more
          </Button>
        </div>
      )}
    </>
  );
}
