import { type RouteParts, router } from "../access.ts";

/** These two are served beside `/api/v1`, not under it. */
export function monitoringRoutes(parts: RouteParts<"store" | "monitoring">) {
  return router()
    .get("/healthz", parts.allow("anyone", "Whether this process can serve"), (context) =>
      parts.store.replicas?.problem
        ? context.json({ status: "database unreachable" }, 503)
        : context.json({ status: "ok" }),
    )
    .get("/metrics", parts.allow("admin", "Prometheus metrics"), async (context) => {
      const registry = await parts.monitoring.registry();
      return context.text(await registry.metrics(), 200, { "content-type": registry.contentType });
    });
}
