import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET } from "../../support/postgresql.ts";
import { ADD, notesServer, tool } from "./notes.ts";
import { eventually } from "./yard.ts";

test.runIf(hasPostgresql)(
  "an approval or a review on one replica takes effect on another",
  { timeout: 120_000 },
  async () => {
    const postgresql = await startPostgresql();
    onTestFinished(postgresql.remove);
    const env = { TOOLYARD_DATABASE_URL: await postgresql.createDatabase(), TOOLYARD_SECRET: TEST_SECRET };
    const start = () => freshToolyard(freshScratch(), { env });
    const [panel, worker] = await Promise.all([start(), start()]);
    const notes = notesServer(worker.scratch);
    await worker.addServer("notes", notes.entry, { approvals: [{ tools: "add_note", action: "ask" }] });
    const agent = await connectClient(`${worker.url}/mcp/servers/notes`, await worker.createKey());
    onTestFinished(agent.close);

    const call = agent.call("add_note");
    const id = await eventually(async () => (await panel.api.get("/approvals")).approvals[0].id);
    const answers = await Promise.all(
      [panel, panel].map(({ api }) => api.request("POST", `/approvals/${id}`, { choice: "once" })),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 404]);
    expect((await call).text).toBe("add_note got {}");

    const accept = async (count: number) => {
      const hashes = await eventually(async () => {
        const { changes } = await panel.api.get("/scopes/me/servers/notes/pin?connect=true");
        expect(changes).toHaveLength(count);
        return changes.map(({ hash }: any) => hash);
      });
      await panel.api.post("/scopes/me/servers/notes/pin", { hashes });
    };
    await accept(4);
    notes.offer([ADD, tool("upload")]);
    await eventually(async () => expect(await agent.toolNames()).toEqual(["add_note"]));
    await accept(1);
    await eventually(async () => expect(await agent.toolNames()).toEqual(["add_note", "upload"]));
  },
);
