import { Hono } from "hono";
import type { ApiEnv, RouteParts } from "../access.ts";

export function piTraceRoutes(parts: RouteParts) {
  void parts;
  return new Hono<ApiEnv>();
}
