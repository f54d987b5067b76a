import { onTestFinished } from "vitest";
import { createScratch, type Scratch } from "./scratch.ts";
import { startToolyard } from "./toolyard.ts";

/** A scratch machine that is removed when the Vitest test ends. */
export function freshScratch(options?: Parameters<typeof createScratch>[0]) {
  const scratch = createScratch(options);
  onTestFinished(scratch.remove);
  return scratch;
}

/** A Toolyard that is stopped when the Vitest test ends. */
export async function freshToolyard(scratch: Scratch = freshScratch(), options?: Parameters<typeof startToolyard>[1]) {
  const toolyard = await startToolyard(scratch, options);
  onTestFinished(async () => void (await toolyard.stop()));
  return toolyard;
}
