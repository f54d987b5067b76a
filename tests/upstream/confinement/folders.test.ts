import { existsSync, mkdtempSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { Settings } from "../../../server/domain/settings.ts";
import { ownFolder } from "../../../server/upstream/server-folders.ts";
import { freshScratch } from "../../support/fresh.ts";
import { writeFile } from "../../support/scratch.ts";

test.skipIf(process.platform !== "linux")("a folder of release 0.1.0 moves whole to another disk", () => {
  const { toolyardHome: home } = freshScratch();
  const folders = mkdtempSync("/dev/shm/yard-");
  onTestFinished(() => rmSync(folders, { recursive: true }));
  const formerly = join(home, "folders/someone/me/notes");
  writeFile(join(formerly, "deep/note"), "kept");
  symlinkSync("deep/note", join(formerly, "latest"));
  const folder = ownFolder({ home, folders } as Settings, ["someone", "me", "notes"], formerly);
  expect([readlinkSync(join(folder, "latest")), readFileSync(join(folder, "latest"), "utf8")]).toEqual([
    "deep/note",
    "kept",
  ]);
  expect(existsSync(formerly)).toBe(false);
});

test("a place that cannot hold folders is named, with the setting that moves it", () => {
  const { toolyardHome: home, shop } = freshScratch();
  const settings = { home, folders: join(shop, "README.md") } as Settings;
  expect(() => ownFolder(settings, ["someone", "me", "notes"])).toThrow(/README\.md.*TOOLYARD_FOLDERS/);
});
