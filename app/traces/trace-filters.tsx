import { type ReactNode, useEffect, useState } from "react";
import { OUTCOMES, TRACE_KINDS } from "../../server/domain/traces.ts";
import { api, scopeApi } from "../client/api.ts";
import { scopeLabel, useServers, useSession } from "../client/session.ts";
import { useApi } from "../client/use-api.ts";
import { setQueryParams } from "../client/use-query-param.ts";
import { Button } from "../components/button.tsx";
import { type Option, Select, TextField } from "../components/field.tsx";
import { KIND_LABELS, OUTCOME_LOOKS } from "./outcome.tsx";
import { shortSession } from "./trace-table.tsx";
import { FILTER_NAMES, type Filters, type ListedTrace } from "./use-trace-list.ts";

const TYPING_PAUSE_MS = 200;
const RECENT_TRACES = "500";

function namesIn(names: readonly (string | undefined)[]): string[] {
  return [...new Set(names)].flatMap((name) => name || []).sort();
}

/** The latest first, since an id alone tells a person nothing. */
function sessionOptions(chosen: string | undefined, seen: readonly ListedTrace[]): Option<string>[] {
  const labels = new Map(chosen ? [[chosen, shortSession(chosen)]] : []);
  for (const { session, agent, client } of seen)
    if (session) labels.set(session, `${agent ?? client} · ${shortSession(session)}`);
  return [...labels].map(([value, label]) => ({ value, label }));
}

export function TraceFilters({ filters, shown }: { filters: Filters; shown: readonly ListedTrace[] }): ReactNode {
  const { scopes, scope } = useSession();
  const [typed, setTyped] = useState<string>();
  // What was typed is shown until the URL has caught up with it.
  if (typed === (filters.text ?? "")) setTyped(undefined);
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => setQueryParams({ text: typed }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  const recent =
    useApi(["recent-traces"], [], () => api.traces.$get({ query: { limit: RECENT_TRACES } })).data?.traces ?? [];
  const configured = useServers().data?.servers ?? [];
  const param = { scope: filters.scope ?? scope.slug };
  const catalog = useApi(["trace-filter-tools", param], [], () => scopeApi.tools.$get({ param, query: {} }), {
    enabled: Boolean(filters.server),
  });
  const seen = [...shown, ...recent].sort((one, other) => other.id - one.id);
  const called = seen
    .flatMap(({ tools }) => tools)
    .map((name) => ({
      server: name.slice(0, Math.max(0, name.indexOf("/"))),
      name: name.slice(name.indexOf("/") + 1),
    }));
  const tools = filters.server
    ? [...called, ...(catalog.data?.tools ?? [])].filter(({ server }) => server === filters.server)
    : called;
  const withAgentName = (value: string): Option<string> => ({
    value,
    label: seen.find(({ client }) => client === value)?.agent ?? value,
  });
  const sessions = sessionOptions(filters.session, seen);

  const choice = (name: keyof Filters, label: string, options: (Option<string> | string)[]): ReactNode => (
    <Select
      hideLabel
      label={label}
      value={filters[name] ?? ""}
      data-set={name in filters}
      options={[{ value: "", label: `Any ${label.toLowerCase()}` }, ...options]}
      onChange={(value) => setQueryParams({ [name]: value })}
    />
  );
  function clear(): void {
    setTyped(undefined);
    setQueryParams(Object.fromEntries(FILTER_NAMES.map((name) => [name, null])));
  }
  return (
    <search className="traces-filters" aria-label="Filters">
      <TextField
        hideLabel
        type="search"
        label="Search traces"
        placeholder="Search source, arguments and errors"
        maxLength={500}
        value={typed ?? filters.text ?? ""}
        onChange={setTyped}
      />
      {choice(
        "outcome",
        "Outcome",
        OUTCOMES.map((value) => ({ value, label: OUTCOME_LOOKS[value].label })),
      )}
      {choice(
        "kind",
        "Kind",
        TRACE_KINDS.map((value) => ({ value, label: KIND_LABELS[value] })),
      )}
      {(scopes.length > 1 || filters.scope) &&
        choice(
          "scope",
          "Scope",
          scopes.map((each) => ({ value: each.slug, label: scopeLabel(each) })),
        )}
      {choice("client", "Client", namesIn([filters.client, ...seen.map(({ client }) => client)]).map(withAgentName))}
      {choice(
        "server",
        "Server",
        namesIn([filters.server, ...configured.map(({ name }) => name), ...called.map(({ server }) => server)]),
      )}
      {choice("tool", "Tool", namesIn([filters.tool, ...tools.map(({ name }) => name)]))}
      {(filters.folder || seen.some(({ folder }) => folder)) &&
        choice("folder", "Folder", namesIn([filters.folder, ...seen.map(({ folder }) => folder)]))}
      {sessions.length > 0 && choice("session", "Session", sessions)}
      {(filters.keyLabel || seen.some(({ keyLabel }) => keyLabel)) &&
        choice("keyLabel", "Key", namesIn([filters.keyLabel, ...seen.map(({ keyLabel }) => keyLabel)]))}
      {Object.keys(filters).length > 0 && (
        <Button variant="ghost" onClick={clear}>
          Clear filters
        </Button>
      )}
    </search>
  );
}
