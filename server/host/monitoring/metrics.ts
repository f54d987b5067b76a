import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { TraceRecord } from "../../traces/open-trace.ts";
import type { Traces } from "../../traces/traces.ts";
import type { Connections } from "../../upstream/connections.ts";

const BUCKETS_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

export interface MetricSources {
  traces: Traces;
  connections: Connections;
  sandbox: Sandbox;
}

export interface Metrics {
  count(trace: TraceRecord): void;
  forScraping(): Registry;
}

export function createMetrics({ traces, connections, sandbox }: MetricSources): Metrics {
  const registry = new Registry();
  const registers = [registry];

  const duration = <Label extends string>(name: string, help: string, labelNames: Label[]): Histogram<Label> =>
    new Histogram({ name, help, labelNames, buckets: BUCKETS_SECONDS, registers });
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });

  // No label for the tool or the person: either would make thousands of series.
  const calls = duration("toolyard_call_duration_seconds", "Tool calls, direct and in scripts.", ["server", "outcome"]);
  const requests = duration("toolyard_request_duration_seconds", "Scripts, direct calls and searches.", [
    "kind",
    "outcome",
  ]);
  const failures = new Counter({
    name: "toolyard_call_failures_total",
    help: "Failed tool calls by cause.",
    labelNames: ["code"],
    registers,
  });
  const count = ({ summary: { kind, outcome, durationMs }, detail }: TraceRecord): void => {
    requests.observe({ kind, outcome }, (durationMs ?? 0) / 1000);
    for (const call of detail.replayOf === undefined ? detail.calls : []) {
      if (call.kind === "tool")
        calls.observe({ server: call.server ?? "", outcome: call.outcome }, (call.durationMs ?? 0) / 1000);
      if (call.failure) failures.inc({ code: call.failure.code });
    }
  };

  gauge("toolyard_scripts_running", "Scripts that are computing or waiting for a tool.", () => sandbox.stats.running);
  gauge("toolyard_scripts_queued", "Scripts that wait to start.", () => sandbox.stats.queued);
  gauge("toolyard_sandbox_workers", "Sandbox worker threads.", () => sandbox.stats.workers);
  gauge(
    "toolyard_traces_lost",
    "Traces dropped since start-up because the database refused them for too long.",
    () => traces.health.lost,
  );
  new Gauge({
    name: "toolyard_connections",
    help: "Connections to servers by state.",
    labelNames: ["state"],
    registers,
    collect() {
      this.reset();
      for (const { state } of connections.all()) this.inc({ state });
    },
  });
  return {
    count,
    forScraping() {
      // These sample the event loop all the time, so they start only once somebody is looking.
      if (!registry.getSingleMetric("process_cpu_seconds_total")) collectDefaultMetrics({ register: registry });
      return registry;
    },
  };
}
