import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { fileProblem } from "../files/file-problem.ts";
import { systemCode } from "../domain/errors.ts";
import { overflowOf } from "../domain/fair-share.ts";
import { defineKind } from "./kind.ts";
import type { Store } from "./store.ts";

const KEPT_MS = 24 * 3_600_000;
const MAX_BYTES = 1024 * 1024 * 1024;

/** In Base64. */
const BLOBS = defineKind({ name: "blob", schema: z.string(), owner: "installation", keptMs: KEPT_MS });

/** Large values that are kept for a day. A name is its owner's id, a hyphen, and a rest with no hyphen. */
export interface Blobs {
  put(name: string, content: string | Buffer): Promise<void>;
  get(name: string): Promise<Buffer | undefined>;
  prune(): Promise<void>;
}

interface Shelf extends Omit<Blobs, "prune"> {
  list(): Promise<{ name: string; bytes: number; expiresAt: number }[]>;
  remove(name: string): Promise<unknown>;
}

/** Files, which unlike SQLite hold up no other call while they are written. Replicas share no disk, so they use the database. */
export function openBlobs(store: Store, folder: string, maxBytes = MAX_BYTES): Blobs {
  const shelf = store.isShared ? inDatabase(store) : inFolder(folder);
  let bytesSincePrune = 0;
  async function prune(): Promise<void> {
    bytesSincePrune = 0;
    const oldestFirst = (await shelf.list())
      .map((blob) => ({ ...blob, owner: blob.name.slice(0, blob.name.lastIndexOf("-")) }))
      .sort((a, b) => a.expiresAt - b.expiresAt);
    const { expired = [], recent = [] } = Object.groupBy(oldestFirst, ({ expiresAt }) =>
      expiresAt < Date.now() ? "expired" : "recent",
    );
    for (const { name } of [...expired, ...overflowOf(recent, maxBytes)]) await shelf.remove(name);
  }
  return {
    prune,
    get: shelf.get,
    async put(name, content) {
      await shelf.put(name, content);
      if ((bytesSincePrune += content.length) > maxBytes / 10) await prune();
    },
  };
}

function inDatabase(store: Store): Shelf {
  const documents = store.documents(BLOBS);
  return {
    put: (name, content) => documents.put(name, Buffer.from(content).toString("base64")),
    get: (name) =>
      documents.get(name).then((base64) => (base64 === undefined ? undefined : Buffer.from(base64, "base64"))),
    list: async () =>
      (await documents.sizes()).map(({ id, bytes, expiresAt }) => ({ name: id, bytes, expiresAt: Number(expiresAt) })),
    remove: (name) => documents.delete(name),
  };
}

function inFolder(folder: string): Shelf {
  const remove = (name: string): Promise<void> => rm(join(folder, name), { force: true });
  return {
    remove,
    async list() {
      await mkdir(folder, { recursive: true });
      return Promise.all(
        (await readdir(folder)).map(async (name) => {
          const { size, mtimeMs } = await stat(join(folder, name)).catch(() => ({ size: 0, mtimeMs: 0 }));
          return { name, bytes: size, expiresAt: mtimeMs + KEPT_MS };
        }),
      );
    },
    async put(name, content) {
      try {
        await mkdir(folder, { recursive: true });
        await writeFile(join(folder, name), content, { mode: 0o600 });
      } catch (error) {
        await remove(name);
        throw fileProblem(folder, "written", error);
      }
    },
    get: (name) =>
      readFile(join(folder, name)).catch((error: unknown) =>
        systemCode(error) === "ENOENT" ? undefined : Promise.reject(error),
      ),
  };
}
