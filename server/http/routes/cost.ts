import { Hono } from "hono";
import type { ApiEnv, RouteParts } from "../access.ts";

export function costRoutes(parts: RouteParts) {
  void parts;
  return new Hono<ApiEnv>();
}
