import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Settings } from "../../domain/settings.ts";
import type { TraceRecord } from "../../traces/open-trace.ts";
import type { Metrics, MetricSources } from "./metrics.ts";

/** The metrics library loads this long after the first trace, so that it delays neither start-up nor the first call. */
const METRICS_DELAY_MS = 200;

/** Tells operators what happens: in the log, as metrics, and as spans when an OTLP endpoint is set. */
export class Monitoring {
  readonly #sources: MetricSources;
  readonly #log: Logger;
  readonly #uncounted: TraceRecord[] = [];
  #metrics: Metrics | undefined;
  #loading: Promise<Metrics> | undefined;
  #sendLastSpans: (() => Promise<void>) | undefined;

  private constructor(sources: MetricSources, log: Logger) {
    this.#sources = sources;
    this.#log = log;
    const logsRequests = log.isLevelEnabled("info");
    sources.traces.onFinished((trace) => {
      const { id, kind, userId, client, outcome, calls, durationMs } = trace.summary;
      if (logsRequests) log.info({ traceId: id, kind, userId, client, outcome, calls, durationMs }, "Request finished");
      if (this.#metrics) this.#metrics.count(trace);
      else if (this.#uncounted.push(trace) === 1) setTimeout(() => void this.#load(), METRICS_DELAY_MS).unref();
    });
  }

  static async start({ environment }: Settings, sources: MetricSources, log: Logger): Promise<Monitoring> {
    const monitoring = new Monitoring(sources, log);
    if (environment.OTEL_EXPORTER_OTLP_ENDPOINT || environment.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) {
      monitoring.#sendLastSpans = (await import("./spans.ts")).exportSpans(sources.traces, environment);
    }
    return monitoring;
  }

  async registry(): Promise<Registry> {
    return (await this.#load()).forScraping();
  }

  async close(): Promise<void> {
    await this.#sendLastSpans?.().catch((err: unknown) => this.#log.warn({ err }, "The last spans could not be sent"));
  }

  #load(): Promise<Metrics> {
    return (this.#loading ??= import("./metrics.ts").then(({ createMetrics }) => {
      const metrics = (this.#metrics = createMetrics(this.#sources));
      for (const trace of this.#uncounted.splice(0)) metrics.count(trace);
      return metrics;
    }));
  }
}
