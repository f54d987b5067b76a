import type { Context, TypedResponse } from "hono";
import type { JSONParsed } from "hono/utils/types";
import { writeJson } from "../domain/json-writer.ts";

/** `context.json` for what a server sent, which may be too large to write in one go. */
export async function largeJson<Body extends object>(
  context: Context,
  body: Body,
): Promise<Response & TypedResponse<JSONParsed<Body>, 200, "json">> {
  const response: Response = context.body(await writeJson(body), 200, { "content-type": "application/json" });
  return response as Response & TypedResponse<JSONParsed<Body>, 200, "json">;
}
