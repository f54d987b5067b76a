import { echoServer } from "../support/servers.ts";
import { expect, test } from "./fixtures.ts";

test.use({ expectedErrors: /status of 404 .*\/absent$/ });

test("an address that names nothing says so, and cannot lead the page to another route of the API", async ({
  page,
  toolyard,
}) => {
  for (const path of ["/absent", "/signin/absent", "/consent/absent"]) {
    await page.goto(path);
    await expect(page.getByRole("heading", { name: "Page not found" })).toBeVisible();
  }

  await toolyard.addServer("echo", { ...echoServer(), enabled: false });
  for (const name of ["..%2Fservers%2Fecho", "echo%3F", "echo.txt", "%25"]) {
    await page.goto(`/s/me/servers/${name}`);
    await expect(page.getByText("There is no such server")).toBeVisible();
  }

  const asked = page.waitForRequest(/\/api\/v1\/.*elsewhere/);
  await page.goto("/s/me/playground?trace=../elsewhere");
  expect((await asked).url()).toContain("/traces/..%2Felsewhere");
});
