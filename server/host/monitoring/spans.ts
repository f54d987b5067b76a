import { readFileSync } from "node:fs";
import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace as tracing } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { PRODUCT } from "../../domain/product.ts";
import type { Settings } from "../../domain/settings.ts";
import type { TraceFailure } from "../../domain/traces.ts";
import { Proxies } from "../../upstream/network/proxies.ts";
import { ProxyAgent } from "../../upstream/network/proxy-agent.ts";
import type { Traces } from "../../traces/traces.ts";

/**
 * Sends each finished trace to the OTLP endpoint that the standard `OTEL_*` variables name.
 * A span holds no source, argument, result or error text: those belong to the caller.
 * Returns the function that sends what is left.
 */
export function exportSpans(traces: Traces, environment: Settings["environment"]): () => Promise<void> {
  const own = resourceFromAttributes({ "service.name": PRODUCT.name, "service.version": PRODUCT.version });
  const provider = new BasicTracerProvider({
    resource: own.merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ httpAgentOptions: throughProxy(environment) }))],
  });
  const tracer = provider.getTracer(PRODUCT.name, PRODUCT.version);

  traces.onFinished(({ summary, detail }) => {
    const record = (
      name: string,
      kind: SpanKind,
      timing: { startMs?: number; durationMs?: number | null; failure?: TraceFailure },
      attributes: Attributes,
      parent = ROOT_CONTEXT,
    ): typeof parent => {
      const startTime = summary.startedAt + (timing.startMs ?? 0);
      const span = tracer.startSpan(
        name,
        { kind, startTime, attributes: { ...attributes, "error.type": timing.failure?.code } },
        parent,
      );
      if (timing.failure) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end(startTime + (timing.durationMs ?? 0));
      return tracing.setSpan(parent, span);
    };
    const failure = detail.failure ?? (summary.kind === "call" ? detail.calls[0]?.failure : undefined);
    const about = {
      "toolyard.trace.id": String(summary.id),
      "toolyard.client": summary.client,
      "user.id": summary.userId,
    };
    const root = record(summary.kind, SpanKind.SERVER, { durationMs: summary.durationMs, failure }, about);
    for (const call of detail.calls.filter(({ kind }) => kind === "tool")) {
      const attributes = {
        "mcp.method.name": "tools/call",
        "gen_ai.tool.name": call.tool,
        "toolyard.server": call.server,
      };
      record(`tools/call ${call.tool ?? ""}`.trim(), SpanKind.CLIENT, call, attributes, root);
    }
  });
  return () => provider.shutdown();
}

/** Given an agent, the exporter no longer reads its own variables for certificates. */
function throughProxy(environment: Settings["environment"]): (() => ProxyAgent) | undefined {
  const proxies = new Proxies(environment);
  if (!proxies.any) return undefined;
  const read = (name: string): Buffer | undefined => {
    const path = environment[`OTEL_EXPORTER_OTLP_TRACES_${name}`] || environment[`OTEL_EXPORTER_OTLP_${name}`];
    return path ? readFileSync(path) : undefined;
  };
  return () => {
    const options = {
      keepAlive: true,
      ca: read("CERTIFICATE"),
      cert: read("CLIENT_CERTIFICATE"),
      key: read("CLIENT_KEY"),
    };
    return new ProxyAgent(proxies, options);
  };
}
