import { notesServer, tool } from "../tools/guardrails/notes.ts";
import { connectClient } from "../support/mcp-client.ts";
import { expect, openHome, test } from "./fixtures.ts";
import { button, group, link, look, onEachScreen, openFromSidebar, region, serverExposure } from "./jobs.ts";

const NOUNS =
  "issue comment label milestone branch commit release review project team webhook workflow run page tag".split(" ");
const ANNOTATIONS = {
  get: { readOnlyHint: true },
  list: { readOnlyHint: true, openWorldHint: false },
  create: { readOnlyHint: false, destructiveHint: false },
  update: { idempotentHint: true },
  delete: { destructiveHint: true },
  // Its name says that it only reads, but the server does not.
  search: undefined,
};
const TOOLS = NOUNS.flatMap((noun) =>
  Object.entries(ANNOTATIONS).map(([verb, annotations]) =>
    tool(
      `${verb}_${noun}`,
      annotations,
      `Use it to ${verb} a ${noun} in a repository that the signed-in account can reach.`,
    ),
  ),
);
const numberIn = (text: string) => Number(/[\d,]+/.exec(text)![0].replaceAll(",", ""));

onEachScreen(() =>
  test("a 90-tool server is made cheap and read-only, and the pages say what that saved", async ({
    page,
    toolyard,
    scratch,
  }) => {
    await openHome(page);
    const tracker = notesServer(scratch);
    tracker.offer(TOOLS);
    await toolyard.addServer("tracker", { ...tracker.entry, description: "Issues and releases", exposure: "direct" });
    const onHome = group(page, "Gateway client").getByRole("strong");
    await expect(onHome).toHaveText(/\d,\d{3}/);
    const before = numberIn(await onHome.innerText());
    await look(page, "2a-home");

    await link(region(page, "Context cost"), "tracker").click();
    await expect(page.locator(".server-badges")).toContainText("90 tools");
    await look(page, "2b-server");
    await serverExposure(page, "codemode").check();
    await expect(region(page, "Unsaved changes")).toContainText(/90 tools will change.*−\d,\d{3} tokens/);
    await look(page, "2c-draft");
    await button(page, "Save").click();
    const saving = page.getByText(/Exposure saved: [\d,]+ tokens fewer/);
    const saved = numberIn(await saving.innerText());

    await page.getByRole("switch", { name: "Read-only" }).click();
    await expect(page.getByText("Hides 60 of 90 tools")).toBeVisible();
    await look(page, "2d-read-only");

    await openFromSidebar(page, "Home");
    await expect(onHome).toHaveText(/^\d{1,3}$|^1,\d{3}$/);
    const after = numberIn(await onHome.innerText());
    expect(after).toBeLessThan(before / 4);
    expect(saved / (before - after)).toBeCloseTo(1, 1);
    await expect(group(page, "Gateway client")).toContainText(/\d,\d{3} with every server direct/);
    await look(page, "2e-saved");

    const agent = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey());
    expect(await agent.toolNames()).toEqual(["codemode"]);
    expect(
      (await agent.script("await tools.tracker.get_issue({}); await tools.tracker.delete_issue({})")).isError,
    ).toBe(true);
    expect(tracker.calls()).toEqual([["get_issue", {}]]);
    await agent.close();
  }),
);
