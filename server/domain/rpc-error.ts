import { withLargeIds } from "./messages.ts";

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const MISSING_CAPABILITY = -32021;

export type RequestId = string | number;

/** Becomes a JSON-RPC error. `status` is the HTTP status, where the protocol asks for one. */
export class RpcError extends Error {
  readonly code: number;
  readonly status: number;
  readonly data: unknown;

  constructor(code: number, message: string, { status = 200, data }: { status?: number; data?: unknown } = {}) {
    super(message);
    this.code = code;
    this.status = status;
    this.data = data;
  }

  json(id: RequestId | null): string {
    const { code, message, data } = this;
    return withLargeIds(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message, data } }));
  }
}
