/** Callers branch on these, never on a message's wording. */
export type ErrorCode =
  | "invalid_input"
  | "unauthenticated"
  | "forbidden"
  | "not_found"
  | "conflict"
  | "limit_exceeded"
  | "unknown_tool"
  | "invalid_arguments"
  | "server_down"
  | "server_error"
  | "sign_in_needed"
  | "input_needed"
  | "timed_out"
  | "cancelled"
  | "internal";

/** Messages by field path, such as `url` or `toolExposure.read_*`. */
export type FieldErrors = Record<string, string>;

interface ErrorDetails {
  fields?: FieldErrors;
  /** The last lines that the server wrote to stderr. */
  stderr?: string;
  cause?: unknown;
}

/** An expected failure. Its message is fit to show: it names the cause and the next step, and holds no secret. */
export class ToolyardError extends Error {
  readonly code: ErrorCode;
  readonly fields?: FieldErrors;
  readonly stderr?: string;

  constructor(code: ErrorCode, message: string, { fields, stderr, cause }: ErrorDetails = {}) {
    super(message, { cause });
    this.code = code;
    this.fields = fields;
    this.stderr = stderr;
  }
}

export function invalidFields(fields: FieldErrors): ToolyardError {
  const lines = Object.entries(fields).map(([field, message]) => (field ? `${field}: ${message}` : message));
  return new ToolyardError("invalid_input", lines.join("\n"), { fields });
}

/** A connection that fails at several addresses gives an error with a code and no message. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || (systemCode(error) ?? "") : String(error);
}

export function asToolyardError(error: unknown): ToolyardError {
  return error instanceof ToolyardError ? error : new ToolyardError("internal", messageOf(error), { cause: error });
}

/** The `code` of a system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Undefined where the work throws. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
