import { messageOf, ToolyardError } from "../domain/errors.ts";

/** Prisma's codes, the drivers' kinds, system codes, and PostgreSQL's classes 08 and 57P, which all mean no connection. */
const UNREACHABLE =
  /^(P100[128]|P1017|DatabaseNotReachable|ConnectionClosed|SocketTimeout|ECONN\w+|ENOTFOUND|ETIMEDOUT|EPIPE|08\w{3}|57P\w{2})$/;
const DISK_FULL = /^(SQLITE_FULL|SQLITE_IOERR\w*|ENOSPC|53100)$/;
const DAMAGED = /^SQLITE_(CORRUPT\w*|NOTADB)$/;

/** Prisma wraps a driver's error in several layers. */
function codesIn(error: unknown, depth = 0): string[] {
  if (typeof error !== "object" || error === null || depth > 4) return [];
  const { code, kind, originalCode, cause, meta, driverAdapterError } = error as Record<string, unknown>;
  return [
    ...[code, kind, originalCode].filter((value) => typeof value === "string"),
    ...[cause, meta, driverAdapterError].flatMap((inner) => codesIn(inner, depth + 1)),
  ];
}

export function isDamage(error: unknown): boolean {
  return codesIn(error).some((code) => DAMAGED.test(code));
}

/** Throws the two failures that an operator can mend in words that say so, and any other as it is. */
export function explainFailure(error: unknown): never {
  const codes = error instanceof ToolyardError ? [] : codesIn(error);
  if (codes.some((code) => UNREACHABLE.test(code))) throw unreachable(error);
  if (!codes.some((code) => DISK_FULL.test(code))) throw error;
  throw new ToolyardError(
    "internal",
    "The database cannot be written, so nothing was saved. Its disk is full or failing: free some space, then try again.",
    { cause: error },
  );
}

export function unreachable(error: unknown): ToolyardError {
  return new ToolyardError(
    "server_down",
    `The database cannot be reached (${messageOf(error).trim().split("\n").at(-1) || "no connection"}). Try again when it is back.`,
    { cause: error },
  );
}
