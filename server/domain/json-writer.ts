import { isExactNumber } from "./json.ts";
import { giveWay, LARGE_JSON_BYTES, PIECE_BYTES } from "./large-json.ts";
import { headOf } from "./text.ts";

/** Each level costs the measuring of one piece, so what lies deeper is written whole. */
const SPLIT_LEVELS_MAX = 64;
const MEASURED_LEVELS_MAX = 1000;

/** `JSON.stringify` for what a server sent. A large value is written a piece at a time, letting other work run in between. */
export function writeJson(value: unknown): string | Promise<string> {
  return isRoughlyOver(value, LARGE_JSON_BYTES) ? writeInPieces(value, PIECE_BYTES) : JSON.stringify(value);
}

/** Whether a value's JSON would be longer than that, by an estimate that reads no further. */
export function isRoughlyOver(value: unknown, chars: number): boolean {
  return roomAfter(value, chars) < 0;
}

export async function writeInPieces(value: unknown, pieceChars: number, level = 0): Promise<string> {
  if (typeof value === "string") return textInPieces(value, pieceChars);
  if (!holdsMembers(value) || level === SPLIT_LEVELS_MAX) return JSON.stringify(value);
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const count = keys?.length ?? (value as unknown[]).length;
  const memberAt = (at: number): unknown => (value as Record<string, unknown>)[keys?.[at] ?? at];
  let json = "";
  for (let [from, to] = [0, 0]; from < count; from = to) {
    await giveWay();
    for (let room = pieceChars; to < count && (room = roomAfter(memberAt(to), room - 1)) >= 0;) to++;
    let members: string;
    if (to === from) {
      const name = keys ? `${JSON.stringify(keys[to])}:` : "";
      const member = memberAt(to++);
      members =
        member === undefined ? (keys ? "" : "null") : name + (await writeInPieces(member, pieceChars, level + 1));
    } else {
      const run = keys
        ? Object.fromEntries(keys.slice(from, to).map((key, at) => [key, memberAt(from + at)]))
        : (value as unknown[]).slice(from, to);
      members = JSON.stringify(run).slice(1, -1);
    }
    if (members !== "") json += json === "" ? members : `,${members}`;
  }
  return keys ? `{${json}}` : `[${json}]`;
}

async function textInPieces(text: string, pieceChars: number): Promise<string> {
  let json = "";
  for (let at = 0; at < text.length; await giveWay()) {
    const piece = headOf(text.slice(at), Math.max(pieceChars, 2));
    json += JSON.stringify(piece).slice(1, -1);
    at += piece.length;
  }
  return `"${json}"`;
}

/** About how much of `room` the value's JSON leaves. Below zero as soon as it is longer, or has more levels. */
export function roomAfter(value: unknown, room: number, levels = MEASURED_LEVELS_MAX): number {
  if (typeof value === "string") return room - value.length - 2;
  if (!holdsMembers(value)) return room - 8;
  if (levels === 0) return -1;
  let left = room - 2;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && left >= 0; at++) left = roomAfter(value[at], left - 1, levels - 1);
    return left;
  }
  for (const key in value) {
    left = roomAfter((value as Record<string, unknown>)[key], left - key.length - 4, levels - 1);
    if (left < 0) break;
  }
  return left;
}

function holdsMembers(value: unknown): value is object {
  return typeof value === "object" && value !== null && !isExactNumber(value) && !(value instanceof Date);
}
