import { type ErrorCode, type FieldErrors, ToolyardError } from "./errors.ts";
import { parseJson } from "./json.ts";

export interface JsonResponse<Body = unknown> {
  ok: boolean;
  status: number;
  json(): Promise<Body>;
  text(): Promise<string>;
}

/** The body of an API response. A failure is thrown as the `ToolyardError` that it was on the server. */
export async function answerOf<Response extends JsonResponse>(
  pending: Promise<Response>,
): Promise<Awaited<ReturnType<Response["json"]>>> {
  const response = await pending;
  if (response.ok) return parseJson(await response.text()) as Awaited<ReturnType<Response["json"]>>;
  const body = (await response.json().catch(() => ({}))) as {
    error?: { code: ErrorCode; message: string; fields?: FieldErrors; stderr?: string };
  };
  const { code, message, ...details } = body.error ?? {
    code: "server_down",
    message: `Toolyard answered with HTTP ${response.status}.`,
  };
  throw new ToolyardError(code, message, details);
}
