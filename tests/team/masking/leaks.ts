import { join } from "node:path";
import { ROOT } from "../../support/scratch.ts";

export const TELLING = join(ROOT, "tests/team/masking/telling-server.js");
export const telling = (...flags: string[]) => ({ command: process.execPath, args: [TELLING, ...flags] });

const PIECE_CHARS = 12;

/**
 * The names of the secrets of which a text holds a piece, in any case. It decodes the text where the product encodes
 * the secret, so the two do not share a mistake.
 */
export function leaksIn(text: string, secrets: Record<string, string>): string[] {
  const decoded = (text.match(/[\w+/-]{16,}/g) ?? []).flatMap((run) =>
    [0, 1, 2, 3].map((skip) => Buffer.from(run.slice(skip), "base64").toString("latin1")),
  );
  const readable = [text, ...decoded]
    .join("\n")
    .replace(/%([0-9a-f]{2})/gi, (_, code) => String.fromCharCode(parseInt(code, 16)))
    .replaceAll("\\", "")
    .toLowerCase();
  return Object.entries(secrets).flatMap(([name, secret]) => {
    const pieces = [secret.slice(0, PIECE_CHARS), secret.slice(-PIECE_CHARS)].map((piece) => piece.toLowerCase());
    const at = Math.max(...pieces.map((piece) => readable.indexOf(piece)));
    return at < 0 ? [] : [`${name} in …${readable.slice(Math.max(0, at - 60), at + 40)}…`];
  });
}
