import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { draftPathOf } from "../../server/agent-files/litter.ts";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { runNode } from "../support/processes.ts";
import { writeFile } from "../support/scratch.ts";

const LOCKS = new URL("../../server/agent-files/auth-locks.ts", import.meta.url);

test.skipIf(process.platform === "win32")(
  "a start removes a killed Toolyard's locks and drafts, and not Pi's",
  async () => {
    const scratch = freshScratch({ mcpServers: {} });
    const authPath = join(scratch.agentDir, "mcp-auth.json");
    writeFile(authPath, {});
    mkdirSync(join(scratch.agentDir, "settings.json.lock"));
    writeFile(`${scratch.mcpJson}.1234abcd.tmp`, "an editor's");
    const others = readdirSync(scratch.agentDir);

    writeFile(draftPathOf(authPath), "half a token");
    const dieHoldingBoth = `
    import { withFileLock, withRefreshLock } from "${LOCKS}";
    const [folder, file] = process.argv.slice(1);
    await withRefreshLock(folder, "shop", () => withFileLock(file, () => process.kill(process.pid, "SIGKILL")));`;
    await runNode(scratch, ["--input-type=module", "-e", dieHoldingBoth, scratch.agentDir, authPath]);
    expect(readdirSync(scratch.agentDir)).toHaveLength(others.length + 3);

    await freshToolyard(scratch);
    expect(readdirSync(scratch.agentDir)).toEqual(others);
  },
);
