import { z } from "zod";
import { systemCode, ToolyardError } from "../../domain/errors.ts";
import { shorten } from "../../domain/text.ts";

const REQUEST_TIMEOUT_MS = 60_000;
const DETAIL_MAX_CHARS = 200;

export interface EmbeddingsEndpoint {
  /** A bare origin, a base such as `http://localhost:11434/v1`, or the full address that ends in `/embeddings`. */
  url: string;
  model: string;
  apiKey?: string;
  /** In place of the global one, which knows no proxy. */
  fetch?: (url: URL, init: RequestInit) => Promise<Response>;
}

// The numbers are checked as they are scaled: a schema for each one would hold the event loop.
const Answer = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.custom<number[]>(Array.isArray) })),
});
const Refusal = z.object({
  error: z.union([z.string(), z.object({ message: z.string() }).transform((e) => e.message)]),
});

/** One vector of length 1 for each text. */
export async function embed(endpoint: EmbeddingsEndpoint, texts: string[], stop: AbortSignal): Promise<Float32Array[]> {
  const response = await post(endpoint, texts, stop);
  const body: unknown = await response.json().catch(() => undefined);
  if (response.status === 401 || response.status === 403)
    throw failure(`refused the API key (HTTP ${response.status}).`);
  if (!response.ok) {
    const detail = Refusal.safeParse(body).data?.error ?? "Check its URL and model.";
    const masked = endpoint.apiKey ? detail.replaceAll(endpoint.apiKey, "[API key]") : detail;
    throw failure(`answered HTTP ${response.status}. ${shorten(masked, DETAIL_MAX_CHARS)}`);
  }
  const data = Answer.safeParse(body).data?.data;
  if (data?.length !== texts.length) throw failure("did not answer with one vector for each text. Check its URL.");
  return data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => unitVector(embedding));
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += a[at]! * b[at]!;
  return sum;
}

export function failure(what: string): ToolyardError {
  return new ToolyardError("server_error", `The embeddings endpoint ${what}`);
}

async function post(endpoint: EmbeddingsEndpoint, input: string[], stop: AbortSignal): Promise<Response> {
  const { url, model, apiKey, fetch = globalThis.fetch } = endpoint;
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  try {
    const address = new URL(url);
    address.pathname = `${address.pathname.replace(/(\/embeddings)?\/?$/, "") || "/v1"}/embeddings`;
    return await fetch(address, {
      method: "POST",
      headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify({ model, input }),
      // Queries and descriptions go only to the address that the admin chose.
      redirect: "manual",
      signal: AbortSignal.any([stop, timeout]),
    });
  } catch (error) {
    if (timeout.aborted) throw failure(`did not answer within ${REQUEST_TIMEOUT_MS / 1000} seconds.`);
    if (error instanceof ToolyardError) throw failure(`could not be reached. ${error.message}`);
    // Only the code: fetch's own messages can quote the URL or the key.
    const code = systemCode(error instanceof Error && error.cause) ?? systemCode(error);
    throw failure(`could not be reached${code ? ` (${code})` : ""}. Check its URL and that it is running.`);
  }
}

function unitVector(numbers: number[]): Float32Array {
  const vector = new Float32Array(numbers);
  const length = Math.sqrt(dot(vector, vector));
  if (!(length > 0 && length < Infinity)) throw failure("answered with a vector that is empty or not made of numbers.");
  for (let at = 0; at < vector.length; at++) vector[at]! /= length;
  return vector;
}
