import { dirname, join } from "node:path";
import type { Scope } from "../../domain/scope.ts";
import type { Store } from "../../store/store.ts";
import { type PiSettings, writePiSettings } from "../pi/pi-settings.ts";
import type { Links } from "./links.ts";
import { assertInsideProject } from "./project-folder.ts";

/** The folder of a scope's linked file, where Pi keeps its settings too. */
export function piFolderOf(links: Links, scope: Scope): string {
  const { path } = links.require(scope);
  const folder = dirname(path);
  if (scope.kind === "project") for (const file of [path, join(folder, "settings.json")]) assertInsideProject(file);
  return folder;
}

export async function changePiSettings(
  { links, store }: { links: Links; store: Store },
  scope: Scope,
  { autoEnableCodemode, ...changes }: Partial<PiSettings>,
): Promise<void> {
  if (autoEnableCodemode !== undefined) await links.require(scope).configure({ autoEnableCodemode });
  await writePiSettings(piFolderOf(links, scope), changes);
  store.changes.announce({ topic: "links", scopeId: scope.id });
}
