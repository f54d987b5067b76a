import type { RouterRoute } from "hono/types";
import { z } from "zod";
import { PRODUCT } from "../domain/product.ts";
import type { JsonObject } from "../domain/tools.ts";
import { ROUTE_RULES } from "./access.ts";
import { ROUTE_INPUTS } from "./input.ts";

const ITSELF = {
  200: { description: "OK", content: { "application/json": { schema: { type: "object", additionalProperties: {} } } } },
};

/** Made from the routes themselves, so it cannot drift from them. */
export async function openApiDocument(routes: readonly RouterRoute[], serverUrl: string): Promise<JsonObject> {
  const { default: answers } = await import("./answer-schemas.ts");
  const paths: Record<string, Record<string, JsonObject>> = {};
  for (const steps of Map.groupBy(routes, ({ method, path }) => `${method} ${path}`).values()) {
    const rule = steps.map(({ handler }) => ROUTE_RULES.get(handler)).find(Boolean);
    if (!rule || !steps[0]) continue;
    const { method, path } = steps[0];
    const schemaFor = (wanted: string): z.core.JSONSchema.BaseSchema | undefined => {
      const found = steps.map(({ handler }) => ROUTE_INPUTS.get(handler)).find((step) => step?.target === wanted);
      return found && z.toJSONSchema(found.schema, { io: "input", unrepresentable: "any" });
    };
    const [query, body] = [schemaFor("query"), schemaFor("json")];
    const parameters = [
      ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
        name,
        in: "path",
        required: true,
        schema: { type: "string" },
      })),
      ...Object.entries(query?.properties ?? {}).map(([name, schema]) => ({
        name,
        in: "query",
        required: query?.required?.includes(name) ?? false,
        schema,
      })),
    ];
    (paths[path.replace(/:(\w+)(\{.*?\})?/g, "{$1}")] ??= {})[method.toLowerCase()] = {
      summary: rule.summary,
      "x-needs": rule.need,
      ...(rule.need === "anyone" && { security: [] }),
      parameters,
      ...(body && { requestBody: { required: true, content: { "application/json": { schema: body } } } }),
      responses: {
        ...(path === "/openapi.json" ? ITSELF : answers.routes[`${method} ${path}`]),
        default: { $ref: "#/components/responses/failure" },
      },
    };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Toolyard", version: PRODUCT.version, description: "`{scope}` is `me` or a project's slug." },
    servers: [{ url: serverUrl }],
    components: {
      responses: {
        failure: { description: "Refused, or failed.", content: { "application/json": { schema: answers.failure } } },
      },
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
    },
    security: [{ key: [] }],
    paths,
  };
}
