import type { Context, TypedResponse } from "hono";
import type { StatusCode } from "hono/utils/http-status";
import type { JSONParsed } from "hono/utils/types";
import { writeJson } from "../domain/json-writer.ts";

type Answer<Format extends string, Body, Status extends StatusCode = 200> = Response &
  TypedResponse<JSONParsed<Body>, Status, Format>;

/** Says what a response that is not `context.json` holds: `json` or a media type, and the body or one item of a stream. */
export function described<Format extends string, Body = string, Status extends StatusCode = 200>(
  response: Response,
): Answer<Format, Body, Status> {
  return response as Answer<Format, Body, Status>;
}

/** `context.json` for what a server sent, which may be too large to write in one go. */
export async function largeJson<Body extends object>(context: Context, body: Body): Promise<Answer<"json", Body>> {
  return described<"json", Body>(context.body(await writeJson(body), 200, { "content-type": "application/json" }));
}
