import type { ReactNode } from "react";
import type { Usage } from "../../../../server/domain/traces.ts";
import { scopeApi } from "../../../client/api.ts";
import { formatCompact, formatDuration, formatNumber } from "../../../client/format.ts";
import { useScope } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";
import { useQueryParam } from "../../../client/use-query-param.ts";
import type { Tone } from "../../../components/badge.tsx";
import { BarChart } from "../../../components/bar-chart.tsx";
import { Link } from "../../../components/link.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Segmented } from "../../../components/segmented.tsx";
import { Loaded } from "../../../components/states.tsx";

const HOUR_MS = 3_600_000;
/** Usage keeps only the size of results, so their tokens are an estimate. */
const CHARS_PER_TOKEN = 4;
const PERIODS = [
  { value: "day", label: "24 hours", bars: 24, hoursPerBar: 1 },
  { value: "week", label: "7 days", bars: 28, hoursPerBar: 6 },
  { value: "month", label: "30 days", bars: 30, hoursPerBar: 24 },
] as const;
const barTime = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", hour: "numeric" });

/** Scripts and searches have rows of their own, with no server. Counting those would count a script's calls twice. */
function sumOfCalls(rows: Usage[], field: "calls" | "errors" | "totalMs"): number {
  return rows.reduce((sum, row) => sum + (row.server === "" ? 0 : row[field]), 0);
}

const MEASURES: {
  label: string;
  tone: Tone;
  of(rows: Usage[]): number;
  format(value: number): string;
  traces?: string;
}[] = [
  { label: "Tool calls", tone: "accent", of: (rows) => sumOfCalls(rows, "calls"), format: formatNumber, traces: "" },
  {
    label: "Failed calls",
    tone: "danger",
    of: (rows) => sumOfCalls(rows, "errors"),
    format: formatNumber,
    traces: "&outcome=error",
  },
  {
    label: "Mean latency",
    tone: "neutral",
    of: (rows) => sumOfCalls(rows, "totalMs") / (sumOfCalls(rows, "calls") || 1),
    format: (ms) => (ms ? formatDuration(ms) : "–"),
  },
  {
    label: "Tokens kept out of context",
    tone: "success",
    of: (rows) => rows.reduce((sum, row) => sum + row.keptOutChars, 0) / CHARS_PER_TOKEN,
    format: (tokens) => (tokens ? `≈ ${formatCompact(Math.round(tokens))}` : "0"),
  },
];

export function UsageCharts(): ReactNode {
  const { slug: scope } = useScope();
  const [chosen, setPeriod] = useQueryParam("period", "day");
  const {
    value,
    label: periodLabel,
    bars,
    hoursPerBar,
  } = PERIODS.find((period) => period.value === chosen) ?? PERIODS[0];
  const hours = bars * hoursPerBar;
  const query = useApi(["usage", scope, hours], ["traces"], () =>
    scopeApi.usage.$get({ param: { scope }, query: { hours: String(hours) } }),
  );
  const firstHour = Math.floor(query.dataUpdatedAt / HOUR_MS) - hours + 1;
  return (
    <Section
      title="Activity"
      description="Your calls through Toolyard."
      actions={<Segmented label="Period" options={PERIODS} value={value} onChange={setPeriod} />}
    >
      <Loaded query={query}>
        {({ usage }) => {
          const byBar = Map.groupBy(usage, ({ hour }) =>
            Math.min(bars - 1, Math.max(0, Math.floor((hour - firstHour) / hoursPerBar))),
          );
          return (
            <div className="home-measures">
              {MEASURES.map(({ label, tone, of, format, traces }) => (
                <div key={label} className="card padded stack tight" role="group" aria-label={label}>
                  {traces === undefined ? (
                    <span className="muted">{label}</span>
                  ) : (
                    <Link className="row-link muted" href={`/traces?scope=${scope}${traces}`}>
                      {label}
                    </Link>
                  )}
                  <strong className="figure">{format(of(usage))}</strong>
                  <BarChart
                    {...{ label, tone, format }}
                    bars={Array.from({ length: bars }, (_, bar) => ({
                      label: barTime.format((firstHour + bar * hoursPerBar) * HOUR_MS),
                      value: of(byBar.get(bar) ?? []),
                    }))}
                  />
                  <div className="row hint">
                    <span className="grow">{periodLabel} ago</span>now
                  </div>
                </div>
              ))}
            </div>
          );
        }}
      </Loaded>
    </Section>
  );
}
