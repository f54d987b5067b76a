import { ADD, notesServer, READ, tool, WIPE } from "../tools/guardrails/notes.ts";
import { connectClient } from "../support/mcp-client.ts";
import type { RunningToolyard } from "../support/toolyard.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

async function withNotes(toolyard: RunningToolyard, entry?: object) {
  const notes = notesServer(toolyard.scratch);
  await toolyard.addServer("notes", { ...notes.entry, ...entry });
  return { notes, agent: await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey()) };
}

test("a rule made on the page holds a script's call, which the inbox approves or denies", async ({
  page,
  toolyard,
}) => {
  const { notes, agent } = await withNotes(toolyard);
  await page.goto("/s/me/servers/notes?tab=guardrails");
  await page.getByRole("button", { name: "Add rules" }).click();
  await page.getByRole("button", { name: "Add rule", exact: true }).click();
  await page.getByRole("button", { name: "Save rules" }).click();
  await expect(page.getByRole("group", { name: "Rule 2" })).toContainText("Name a tool");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Remove rule 2" }).click();
  await page.getByRole("button", { name: "Save rules" }).click();
  await expect(page.getByRole("group", { name: "Your rules" })).toContainText("2 tools");
  await expect(page.getByText("This holds only at the gateway")).toBeVisible();
  await page.getByRole("button", { name: "Send through Toolyard" }).click();
  await expect(page.getByText("This holds only at the gateway")).toBeHidden();

  await page.goto("/s/me");
  const script = agent.script(`await tools.mcp__notes__add_note({ text: "<b>milk</b>\\u200b" });
    await tools.mcp__notes__wipe({});`);
  await expect(page.getByRole("link", { name: "Approvals 1 waiting" })).toBeVisible();
  await page.getByRole("link", { name: "Open approvals" }).click();
  const adding = page.getByRole("region", { name: "notes/add_note" });
  await expect(adding).toContainText('"text": "<b>milk</b>\\u200B"');
  await expectAccessible(page);
  expect(notes.calls()).toEqual([]);
  await adding.getByRole("button", { name: "Approve once" }).click();

  const wiping = page.getByRole("region", { name: "notes/wipe" });
  const trace = await wiping.getByRole("link", { name: "line 2 of a script" }).getAttribute("href");
  await wiping.getByLabel("Reason for a denial").fill("Keep them");
  await wiping.getByRole("button", { name: "Deny" }).click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  expect((await script).text).toContain("Reason: Keep them");
  expect(notes.calls()).toEqual([["add_note", { text: "<b>milk</b>\u200b" }]]);

  await page.goto(trace!);
  await expect(page.getByRole("group", { name: "Selected call" })).toContainText(
    /Denied by .* in the panel, after .*"ask: \* \(writing\)"/,
  );
  await agent.close();
});

test("a pinned server's change is withheld until its diff is accepted", async ({ page, toolyard }) => {
  const { notes, agent } = await withNotes(toolyard);
  await page.goto("/s/me/servers/notes?tab=guardrails");
  await page.getByRole("button", { name: "Review and pin" }).click();
  await page.getByRole("button", { name: "Pin 4 definitions" }).click();
  await expect(page.getByRole("button", { name: "Unpin" })).toBeVisible();

  await page.goto("/s/me");
  const changed = { ...READ, description: "Reads a note.\u202e" };
  notes.offer([changed, ADD, WIPE]);
  await page.getByRole("link", { name: "Review" }).click();
  const diff = page.getByRole("group", { name: "Changes to read_note" });
  await expect(diff).toContainText('- "description": "The read_note tool."');
  await expect(diff).toContainText('+ "description": "Reads a note.⟨U+202E⟩"');
  expect((await agent.call("notes__read_note")).errorCode).toBe("forbidden");
  await expectAccessible(page);

  notes.offer([changed, ADD, WIPE, tool("upload")]);
  await expect(page.getByText("The server has changed again")).toBeVisible();
  await page.getByRole("button", { name: "Accept 1 definition" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByText("Pinned, with 1 definition withheld")).toBeVisible();
  expect((await agent.call("notes__read_note")).text).toBe("read_note got {}");
  expect((await agent.call("notes__upload")).errorCode).toBe("forbidden");
  await agent.close();
});

test("the read-only switch shows in the exposure table and the cost, and gives the rules back", async ({
  page,
  toolyard,
}) => {
  const { agent } = await withNotes(toolyard, { exposure: "direct" });
  await page.goto("/s/me/servers/notes");
  const wipe = page.getByRole("row", { name: /wipe/ });
  await expect(wipe.getByRole("radio", { name: "direct" })).toBeChecked();
  const cost = page.getByRole("region", { name: "Context cost" });
  await expect(cost).toContainText("Counted with");
  const before = (await cost.textContent())!;
  await page.getByRole("switch", { name: "Read-only" }).click();
  await expect(cost).not.toHaveText(before);
  await expect(cost).toContainText("Counted with");
  await expect(wipe.getByRole("radio", { name: "hidden" })).toBeChecked();
  await expect(wipe).toContainText("read-only switch");
  expect(await agent.toolNames()).not.toContain("notes__wipe");
  await page.getByRole("switch", { name: "Read-only" }).click();
  await expect(wipe.getByRole("radio", { name: "direct" })).toBeChecked();
  await agent.close();
});

test("pinning is offered for a server that was added to a project", async ({ page, toolyard }) => {
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("notes", notesServer(toolyard.scratch).entry, {}, "shop");
  await page.goto("/s/shop/servers/notes");
  await expect(page.getByText("Pin its tools?")).toBeVisible();
  await page.getByRole("button", { name: "Review and pin" }).click();
  await page.getByRole("button", { name: "Pin 4 definitions" }).click();
  await expect(page.getByRole("button", { name: "Unpin" })).toBeVisible();
});
