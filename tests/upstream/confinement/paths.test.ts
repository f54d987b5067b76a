import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { trace } from "../../../server/upstream/confinement/paths.ts";
import { freshScratch } from "../../support/fresh.ts";

vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  return { ...real, lstatSync: vi.fn(real.lstatSync), readlinkSync: vi.fn(real.readlinkSync) };
});

test("a path is walked step by step only where it has a link, and only links are read", () => {
  const { root, shop } = freshScratch();
  fs.symlinkSync("shop", join(root, "link"));
  expect(trace(join(shop, "src"))).toEqual({ real: join(shop, "src"), symlinks: [] });
  expect(fs.lstatSync).not.toHaveBeenCalled();
  expect(trace(join(root, "link/src/missing"))).toEqual({
    real: join(shop, "src/missing"),
    symlinks: [{ path: join(root, "link"), target: "shop" }],
  });
  expect(fs.readlinkSync).toHaveBeenCalledOnce();
});
