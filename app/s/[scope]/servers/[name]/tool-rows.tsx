import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown } from "lucide-react";
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react";
import { type Exposure, EXPOSURES } from "../../../../../server/domain/exposure.ts";
import { layeredDecider } from "../../../../../server/domain/layers.ts";
import { plural } from "../../../../../server/domain/text.ts";
import type { ToolDefinition } from "../../../../../server/domain/tools.ts";
import { Badge } from "../../../../components/badge.tsx";
import { Select, TextField } from "../../../../components/field.tsx";
import { Menu, MenuItem } from "../../../../components/menu.tsx";
import { useToolCosts } from "../../cost/server-cost.tsx";
import type { ExposureDraft } from "./exposure-draft.ts";
import { withTools } from "./exposure-rules.ts";
import { useServer } from "./server-context.ts";
import { rewordingOf, ToolRow } from "./tool-row.tsx";

const ROW_PX = 37;
/** Up to this many rows are all in the page, where the browser's own Find reaches them. */
const WHOLE_LIST_MAX = 100;
const OVERSCAN_ROWS = 10;

const KINDS: Record<string, { label: string; holds(tool: ToolDefinition, exposure: Exposure | undefined): boolean }> = {
  all: { label: "All tools", holds: () => true },
  reads: { label: "Read-only", holds: ({ annotations }) => annotations?.readOnlyHint === true },
  writes: { label: "Not read-only", holds: ({ annotations }) => annotations?.readOnlyHint !== true },
  ...Object.fromEntries(
    EXPOSURES.map((wanted) => [
      wanted,
      { label: `Now ${wanted}`, holds: (_: unknown, exposure: unknown) => exposure === wanted },
    ]),
  ),
};
const KIND_OPTIONS = Object.entries(KINDS).map(([value, { label }]) => ({ value, label }));

/** The two edits that a row can make. They stay the same functions, and act on the newest draft. */
function useRowEdits(draft: ExposureDraft): {
  expose(names: string[], exposure: Exposure): void;
  clear(name: string): void;
} {
  const newest = useRef(draft);
  useLayoutEffect(() => {
    newest.current = draft;
  });
  return useMemo(
    () => ({
      expose(names, exposure) {
        const { set, value, target, layersWith } = newest.current;
        set(
          withTools(value, names, exposure, (others) =>
            layeredDecider(target === "narrowing" ? layersWith(others) : { entry: others }),
          ),
        );
      },
      clear(name) {
        const { set, value } = newest.current;
        set({ ...value, rules: value.rules.filter(({ glob }) => glob !== name) });
      },
    }),
    [],
  );
}

export function ToolRows(): ReactNode {
  const { server, draft } = useServer();
  const { expose, clear } = useRowEdits(draft);
  const costs = useToolCosts();
  const { tools } = server;
  const [filter, setFilter] = useState("");
  const [kind, setKind] = useState("all");
  const texts = useMemo(
    () => tools.map(({ definition }) => `${definition.name} ${definition.description ?? ""}`.toLowerCase()),
    [tools],
  );
  const words = filter.toLowerCase().split(/\s+/);
  const shown = tools.flatMap((tool, index) => {
    const decision = draft.decisions[index];
    const matches =
      words.every((word) => texts[index]?.includes(word)) && KINDS[kind]?.holds(tool.definition, decision?.exposure);
    return decision && matches ? [{ tool, decision }] : [];
  });

  return (
    <section aria-label="Tools">
      <div className="exposure-bar">
        <h2>Tools</h2>
        <TextField
          label="Filter tools"
          hideLabel
          type="search"
          placeholder="Filter…"
          value={filter}
          onChange={setFilter}
        />
        <Select label="Kind of tool" hideLabel options={KIND_OPTIONS} value={kind} onChange={setKind} />
        <span className="grow" />
        {draft.canEdit && shown.length > 0 && (
          <Menu
            label={`Set ${shown.length} shown`}
            className="button secondary"
            trigger={
              <>
                Set {shown.length} shown <ChevronDown />
              </>
            }
          >
            {EXPOSURES.map((exposure) => (
              <MenuItem
                key={exposure}

                onClick={() =>
                  expose(
                    shown.map(({ tool }) => tool.definition.name),
                    exposure,
                  )
                }
              >
                Make {plural(shown.length, "tool")} <Badge tone={exposure}>{exposure}</Badge>
              </MenuItem>
            ))}
          </Menu>
        )}
      </div>
      {shown.length === 0 ? (
        <p className="exposure-none muted">
          {tools.length > 0
            ? "No tool matches the filter."
            : server.toolCounts
              ? "This server offers no tools."
              : "Its tools appear here once it has connected. You can set rules before then."}
        </p>
      ) : (
        <Windowed count={shown.length}>
          {(index, measure) => {
            const row = shown[index];
            if (!row) return null;
            const { name } = row.tool.definition;
            return (
              <ToolRow
                key={name}
                ref={measure}
                index={index}
                tool={row.tool}
                {...row.decision}
                reworded={rewordingOf(server.options.descriptions, name)}
                cost={costs.get(name)}
                target={draft.target}
                canEdit={draft.canEdit}
                onExpose={expose}
                onClear={clear}
              />
            );
          }}
        </Windowed>
      )}
    </section>
  );
}

/** Draws only the rows near the screen, so that a keystroke costs the same with thousands of tools. */
function Windowed({
  count,
  children,
}: {
  count: number;
  children(index: number, measure: (row: HTMLElement | null) => void): ReactNode;
}): ReactNode {
  const body = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  // Whatever stands above the rows may grow or shrink.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setTop((body.current?.getBoundingClientRect().top ?? 0) + scrollY));
    observer.observe(document.body);
    return () => observer.disconnect();
  }, []);
  const rows = useWindowVirtualizer({
    count,
    estimateSize: () => ROW_PX,
    overscan: count > WHOLE_LIST_MAX ? OVERSCAN_ROWS : count,
    scrollMargin: top,
    useFlushSync: false,
  });
  const items = rows.getVirtualItems();
  const padding = {
    paddingTop: (items[0]?.start ?? top) - top,
    paddingBottom: rows.getTotalSize() + top - (items.at(-1)?.end ?? top),
  };
  return (
    <div role="table" aria-label="Tools and their exposure" aria-rowcount={count + 1}>
      <div role="row" aria-rowindex={1} className="exposure-row exposure-head">
        <span role="columnheader">Tool</span>
        <span role="columnheader" className="exposure-why">
          Decided by
        </span>
        <span role="columnheader" className="exposure-choice">
          Exposure
        </span>
      </div>
      <div ref={body} role="rowgroup" style={padding}>
        {items.map(({ index }) => children(index, rows.measureElement))}
      </div>
    </div>
  );
}
