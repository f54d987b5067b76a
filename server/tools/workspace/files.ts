import { isUtf8 } from "node:buffer";
import { access, constants, mkdir, readFile, stat } from "node:fs/promises";
import { dirname, extname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { systemCode, ToolyardError } from "../../domain/errors.ts";
import { textResult, type ToolResult } from "../../domain/tools.ts";
import { applyEdits, type Edit } from "./edits.ts";
import { type LineRange, selectLines } from "./lines.ts";
import { locate } from "./locate.ts";

const FILE_MAX_BYTES = 16 * 1024 * 1024;
const IMAGE_TYPES: Record<string, string | undefined> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

export async function read(folder: string, { path, ...range }: { path: string } & LineRange): Promise<ToolResult> {
  const bytes = await load(await locate(folder, path), path);
  const mimeType = IMAGE_TYPES[extname(path).toLowerCase()];
  if (!mimeType) return textResult(selectLines(bytes.toString(), range));
  return {
    content: [
      { type: "text", text: `Read image file ${path} [${mimeType}]` },
      { type: "image", data: bytes.toString("base64"), mimeType },
    ],
  };
}

export async function write(folder: string, { path, content }: { path: string; content: string }): Promise<ToolResult> {
  const file = await locate(folder, path);
  if ((await sizeOf(file, path)) === undefined) {
    await mkdir(dirname(file), { recursive: true });
    await writeFileAtomic(file, content);
  } else await replace(file, content);
  return textResult(`Successfully wrote to ${path}`);
}

export async function edit(
  folder: string,
  { path, edits = [], oldText, newText }: { path: string; edits?: Edit[] } & Partial<Edit>,
): Promise<ToolResult> {
  const all = oldText === undefined || newText === undefined ? edits : [...edits, { oldText, newText }];
  const file = await locate(folder, path);
  const bytes = await load(file, path);
  if (!isUtf8(bytes))
    throw new ToolyardError("invalid_arguments", `${path} is not UTF-8 text, so an edit would damage it. Use bash.`);
  await replace(file, applyEdits(bytes.toString(), all, path));
  return textResult(`Successfully replaced ${all.length} block(s) in ${path}.`);
}

/** Undefined when nothing is there. It refuses all but regular files: opening a pipe would wait for ever. */
async function sizeOf(file: string, path: string): Promise<number | undefined> {
  const found = await stat(file).catch((error: unknown) => {
    if (systemCode(error) !== "ENOENT") throw error;
  });
  if (!found || found.isFile()) return found?.size;
  const what = found.isDirectory() ? "a folder. List it with bash" : "not a regular file";
  throw new ToolyardError("invalid_arguments", `${path} is ${what}.`);
}

async function load(file: string, path: string): Promise<Buffer> {
  const size = await sizeOf(file, path);
  if (size === undefined) throw new ToolyardError("not_found", `There is no file ${path} in the workspace.`);
  if (size > FILE_MAX_BYTES)
    throw new ToolyardError("limit_exceeded", `${path} is over ${FILE_MAX_BYTES / 1024 / 1024} MiB. Use bash.`);
  return readFile(file);
}

async function replace(file: string, content: string): Promise<void> {
  // Renaming over a file would ignore that it is read-only.
  await access(file, constants.W_OK);
  await writeFileAtomic(file, content);
}
