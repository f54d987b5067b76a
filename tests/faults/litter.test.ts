import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { runNode, startNode } from "../support/processes.ts";
import { writeFile } from "../support/scratch.ts";

const LOCKS = new URL("../../server/files/locks.ts", import.meta.url);
const LITTER = new URL("../../server/files/litter.ts", import.meta.url);

test.skipIf(process.platform === "win32")(
  "a start removes a killed Toolyard's locks and drafts, and not Pi's",
  async () => {
    const scratch = freshScratch({ mcpServers: {} });
    const authPath = join(scratch.agentDir, "mcp-auth.json");
    writeFile(authPath, {});
    mkdirSync(join(scratch.agentDir, "settings.json.lock"));
    writeFile(`${scratch.mcpJson}.1234abcd.tmp`, "an editor's");
    const others = readdirSync(scratch.agentDir);

    const dieHoldingBoth = `
    import { withFileLock, withRefreshLock } from "${LOCKS}";
    import { draftPathOf } from "${LITTER}";
    const [folder, file] = process.argv.slice(1);
    (await import("node:fs")).writeFileSync(draftPathOf(file), "half a token");
    await withRefreshLock(folder, "shop", async () => {});
    await withRefreshLock(folder, "shop", () => withFileLock(file, () => process.kill(process.pid, "SIGKILL")));`;
    await runNode(scratch, ["--input-type=module", "-e", dieHoldingBoth, scratch.agentDir, authPath]);
    expect(readdirSync(scratch.agentDir)).toHaveLength(others.length + 3);

    await freshToolyard(scratch);
    expect(readdirSync(scratch.agentDir)).toEqual(others);
  },
);

test("a start leaves the locks and drafts of another Toolyard that is running", async () => {
  const scratch = freshScratch({ mcpServers: {} });
  const authPath = join(scratch.agentDir, "mcp-auth.json");
  writeFile(authPath, {});
  const before = readdirSync(scratch.agentDir);
  const holdBoth = `
    import { writeFileSync, writeSync } from "node:fs";
    import { withFileLock, withRefreshLock } from "${LOCKS}";
    import { draftPathOf } from "${LITTER}";
    const [folder, file] = process.argv.slice(1);
    await withRefreshLock(folder, "shop", async () => {});
    await withRefreshLock(folder, "shop", () => withFileLock(file, () => {
      writeFileSync(draftPathOf(file), "half a token");
      writeSync(1, "holding");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    }));`;
  const other = startNode(scratch, ["--input-type=module", "-e", holdBoth, scratch.agentDir, authPath]);
  onTestFinished(() => void other.child.kill("SIGKILL"));
  await other.printed(/holding/);
  const held = readdirSync(scratch.agentDir);
  expect(held).toHaveLength(before.length + 3);

  await freshToolyard(scratch);
  expect(readdirSync(scratch.agentDir)).toEqual(held);
});
