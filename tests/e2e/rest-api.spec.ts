import { asJson, documentWith, startApi } from "../upstream/openapi/rest-kit.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";
import { button, heading, look, menuItem, onEachScreen, region } from "./jobs.ts";

const TOKEN = "t0ken-f0r-the-st0ck";
const list = {
  operationId: "listThings",
  summary: "List the <b>things</b>",
  responses: { 200: asJson({ type: "object" }) },
};
const STOCK = documentWith(
  { "/things": { get: list }, "/far": { servers: [{ url: "https://other.test" }], get: {} } },
  { components: { securitySchemes: { any: { type: "http", scheme: "bearer" } } } },
);

onEachScreen(() =>
  test("a pasted OpenAPI URL leads to a traced script call in a project", async ({ page, toolyard }) => {
    const api = await startApi(STOCK);
    await toolyard.api.post("/scopes", { slug: "shop" });
    await page.goto("/s/shop/servers/new");
    await page.getByLabel("URL, command line or config").fill(`${api.url}/openapi.json`);
    await expect(region(page, "Operations")).toContainText("listThings GET /thingsList the <b>things</b>");
    await expect(page.getByText("puts 1 operation on other.test")).toBeVisible();
    await expect(page.getByLabel("Base URL")).toHaveValue(`${api.url}/v1`);
    await page.getByLabel("STOCK_TOKEN").fill(TOKEN);
    await expectAccessible(page);
    await look(page, "api-offer");
    await button(page, "Add server").click();
    await expect(heading(page, "stock")).toBeVisible();
    await expect(button(page, "listThings")).toBeVisible();
    await look(page, "api-server");

    api.document = { ...STOCK, paths: { "/things": { get: list, delete: {} } } };
    await button(page, "More actions").click();
    await menuItem(page, "Fetch the document again").click();
    await expect(page.getByText("1 operation was added.")).toBeVisible();
    await expect(button(page, "delete_things")).toBeVisible();

    await page.goto("/s/shop/playground");
    await page.locator(".cm-content").fill("return (await tools.mcp__stock__listThings({})).structuredContent");
    await button(page, "Run").click();
    await expect(page.getByRole("listbox", { name: "Calls" })).toContainText("listThings");
    await expect.poll(() => api.seen.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${TOKEN}`]);
    await api.close();
  }),
);

test("an uploaded document that names no server asks for one, and a bad one says why", async ({ page }) => {
  await page.goto("/s/me/servers/new?tab=api");
  await page.getByLabel("OpenAPI document, or its URL").fill("<html>");
  await expect(page.getByText("This is a web page.")).toBeVisible();
  const buffer = Buffer.from(JSON.stringify({ ...STOCK, components: {}, padding: "x".repeat(5_000_000) }));
  await page.getByLabel("Config file").setInputFiles({ name: "stock.json", mimeType: "application/json", buffer });
  await page.getByLabel("Credential", { exact: true }).selectOption("Bearer token");
  await expect(page.getByLabel("STOCK_TOKEN")).toBeVisible();
  await button(page, "Add server").click();
  await expect(page.getByLabel("Base URL")).toHaveAccessibleDescription(/Enter a whole URL/);
});
