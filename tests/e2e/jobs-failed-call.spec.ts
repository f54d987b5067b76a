import { connectClient } from "../support/mcp-client.ts";
import { filesystemServer } from "../support/servers.ts";
import { expect, openHome, test } from "./fixtures.ts";
import { group, link, look, onEachScreen, region } from "./jobs.ts";

const TEN_MINUTES_MS = 600_000;

onEachScreen(() =>
  test("a click or two from Home shows why a call failed, though sixty good ones came after it", async ({
    page,
    toolyard,
    scratch,
  }) => {
    await toolyard.addServer("shop", { ...filesystemServer(scratch.shop), description: "The shop's files" });
    const agent = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey({ label: "laptop" }));
    await agent.script(`const folder = await tools.shop.list_directory({ path: "src" });
await tools.shop.read_text_file({ path: "src/pagos.js" });
return folder;`);
    for (let count = 0; count < 60; count++)
      await agent.script('return await tools.shop.list_directory({ path: "test" })');
    await agent.close();
    await page.clock.setSystemTime(Date.now() + TEN_MINUTES_MS);
    await openHome(page);

    await expect(group(page, "Failed calls").getByRole("strong")).toHaveText("1");
    await look(page, "3a-home");
    await expect(region(page, "Needs attention")).toContainText(/A call failed 10 min.*ENOENT/);
    const trace = await link(page, "Open trace").getAttribute("href");
    await link(page, "Failed calls").click();
    const rows = page.getByRole("table", { name: "Traces" }).locator("tbody tr");
    await expect(rows).toHaveText([/ENOENT/]);
    await expect(rows).toContainText("10 min");
    await look(page, "3b-traces");
    await rows.click();
    await expect(page).toHaveURL(trace!);
    await expect(group(page, "Selected call").getByRole("alert")).toContainText(/ENOENT.*pagos\.js/);
    await expect(group(page, "Source").locator("[aria-current]")).toContainText("src/pagos.js");
    await look(page, "3c-trace");
  }),
);
