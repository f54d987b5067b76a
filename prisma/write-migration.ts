// `npm run migration NAME` writes the SQL that takes the committed schema to the edited one.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  bindMigrationAwareSqlAdapterFactory,
  type SqlMigrationAwareDriverAdapterFactory,
} from "@prisma/driver-adapter-utils";
import * as bindings from "@prisma/schema-engine-wasm/schema_engine_bg";
import type { DiffTarget, SchemaEngine } from "@prisma/schema-engine-wasm";
import { type Provider, PROVIDERS, schemaFor } from "./providers.ts";

const name = process.argv[2];
if (!name) throw new Error("Name the migration: npm run migration add-something");

// The wasm build of the engine needs no download, unlike `prisma migrate`.
const wasmUrl = new URL("schema_engine_bg.wasm", import.meta.resolve("@prisma/schema-engine-wasm"));
const { instance } = await WebAssembly.instantiate(readFileSync(wasmUrl), { "./schema_engine_bg.js": bindings });
const wasm = bindings as unknown as { __wbg_set_wasm(exports: unknown): void; SchemaEngine: typeof SchemaEngine };
wasm.__wbg_set_wasm(instance.exports);

async function writeMigration(provider: Provider): Promise<void> {
  const folder = join(import.meta.dirname, "migrations", provider);
  mkdirSync(folder, { recursive: true });
  const count = readdirSync(folder).length;
  const edited = schemaFor(provider, readFileSync(join(import.meta.dirname, "schema.prisma"), "utf8"));
  const side = (content: string): DiffTarget => ({
    tag: "schemaDatamodel",
    files: [{ path: "schema.prisma", content }],
  });

  // A diff of two schemas reads no database, but the engine insists on an adapter.
  const about = { provider: provider === "postgresql" ? "postgres" : provider, adapterName: "none" };
  const noRows = async (): Promise<object> => ({ columnNames: [], columnTypes: [], rows: [] });
  const methods = ["queryRaw", "executeScript", "startTransaction", "dispose"];
  const connect = async (): Promise<object> => ({
    ...about,
    executeRaw: async () => 0,
    ...Object.fromEntries(methods.map((method) => [method, noRows])),
  });
  const adapter = { ...about, connect, connectToShadowDb: connect } as unknown as SqlMigrationAwareDriverAdapterFactory;
  const engine = await wasm.SchemaEngine.new(
    { datamodels: [["schema.prisma", edited]] },
    () => {},
    bindMigrationAwareSqlAdapterFactory(adapter),
  );
  const { stdout } = await engine.diff({
    from:
      count === 0
        ? { tag: "empty" }
        : side(schemaFor(provider, execFileSync("git", ["show", "HEAD:prisma/schema.prisma"], { encoding: "utf8" }))),
    to: side(edited),
    script: true,
    exitCode: false,
    filters: { externalTables: [], externalEnums: [] },
  });
  const file = join(folder, `${String(count + 1).padStart(3, "0")}-${name}.sql`);
  writeFileSync(file, stdout ?? "");
  console.log(`Wrote ${file}`);
}

for (const provider of PROVIDERS) await writeMigration(provider);
