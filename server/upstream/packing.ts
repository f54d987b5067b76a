import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";

/** Text as compressed base64. Tool definitions repeat themselves so much that this is quicker than storing them whole. */
export function pack(text: string | Buffer): string {
  return brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } }).toString("base64");
}

export function unpack(packed: string): string {
  return brotliDecompressSync(Buffer.from(packed, "base64"), { chunkSize: 1024 * 1024 }).toString();
}
