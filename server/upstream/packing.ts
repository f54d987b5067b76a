import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { brotliCompressSync, brotliDecompressSync, constants, createBrotliCompress } from "node:zlib";

const QUICKLY = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } };

/** Text as compressed base64. Tool definitions repeat themselves so much that this is quicker than storing them whole. */
export function pack(text: string): string {
  return brotliCompressSync(text, QUICKLY).toString("base64");
}

/** The same for a text in pieces, away from the thread that serves calls. */
export async function packPieces(pieces: Buffer[]): Promise<string> {
  return (await buffer(Readable.from(pieces).pipe(createBrotliCompress(QUICKLY)))).toString("base64");
}

export function unpack(packed: string): string {
  return brotliDecompressSync(Buffer.from(packed, "base64"), { chunkSize: 1024 * 1024 }).toString();
}
