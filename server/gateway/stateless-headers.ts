import type { IncomingHttpHeaders } from "node:http";
import { UnsupportedProtocolVersionError } from "@modelcontextprotocol/server";
import {
  decodeHeaderValue,
  type HeaderParam,
  headerParamsOf,
  PARAM_HEADER_PREFIX,
  paramHeaderValues,
} from "../domain/param-headers.ts";
import { MODERN_PROTOCOL } from "../domain/server-entry.ts";
import type { JsonObject, ToolDefinition } from "../domain/tools.ts";
import { RpcError } from "../domain/rpc-error.ts";
import { remembered } from "../domain/objects.ts";

const HEADER_MISMATCH = -32020;
const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
]);

const headerParams = new WeakMap<JsonObject, HeaderParam[]>();

/**
 * 2026-07-28 repeats parts of the body in headers, for proxies to route on, so the two must agree.
 * Returns the `Mcp-Param-*` headers that the tool does not declare, which are passed on.
 */
export function checkHeaders(
  headers: IncomingHttpHeaders | undefined,
  revision: string,
  method: string,
  params: JsonObject,
  tool: ToolDefinition | undefined,
): Record<string, string> {
  if (revision !== MODERN_PROTOCOL) {
    const { code, message, data } = new UnsupportedProtocolVersionError({
      supported: [MODERN_PROTOCOL],
      requested: revision,
    });
    throw new RpcError(code, message, { status: 400, data });
  }
  if (!headers) return {};
  const declared = tool ? remembered(headerParams, tool.inputSchema, () => headerParamsOf(tool.inputSchema) ?? []) : [];
  const name = params[NAMED_BY.get(method) ?? ""];
  const expected = [
    ["mcp-protocol-version", revision],
    ["mcp-method", method],
    ...(typeof name === "string" ? [["mcp-name", name]] : []),
    ...paramHeaderValues(declared, params.arguments),
  ];
  for (const [header = "", value] of expected) {
    const sent = headers[header];
    if (typeof sent !== "string")
      throw new RpcError(HEADER_MISMATCH, `The ${header} header is missing.`, { status: 400 });
    if (decodeHeaderValue(sent) !== value)
      throw new RpcError(HEADER_MISMATCH, `The ${header} header does not match the body.`, { status: 400 });
  }
  const undeclared = Object.keys(headers).filter(
    (header) => header.startsWith(PARAM_HEADER_PREFIX) && !declared.some((param) => param.header === header),
  );
  return Object.fromEntries(undeclared.map((header) => [header, String(headers[header])]));
}
