import { mkdirSync } from "node:fs";
import { onTestFinished } from "vitest";
import { Store } from "../../server/store/store.ts";
import { freshScratch } from "./fresh.ts";

/** A real database in a scratch home, closed when the Vitest test ends. */
export async function freshStore(home = freshScratch().toolyardHome, secret?: string) {
  mkdirSync(home, { recursive: true });
  const store = await Store.open({ home, secret });
  onTestFinished(() => store.close());
  return Object.assign(store, { home });
}
