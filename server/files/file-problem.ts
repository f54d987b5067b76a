import { messageOf, systemCode, ToolyardError } from "../domain/errors.ts";

const CAUSES: Record<string, string> = {
  EACCES: "permission is denied",
  EPERM: "permission is denied",
  EROFS: "the disk is read-only",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not saved as UTF-8",
};

export function fileProblem(path: string, verb: string, error: unknown): ToolyardError {
  if (error instanceof ToolyardError) return error;
  const cause = CAUSES[systemCode(error) ?? ""] ?? messageOf(error);
  return new ToolyardError("conflict", `${path} cannot be ${verb}: ${cause}.`, { cause: error });
}
