import { expect, onTestFinished, test } from "vitest";
import { startHeaderServer } from "../../api/header-server.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { type CookieClient, join, ownersBrowser } from "../../support/team.ts";

const yard = sharedToolyard();

async function project(slug: string) {
  const upstream = await startHeaderServer();
  onTestFinished(upstream.close);
  const owner = await ownersBrowser(yard.toolyard);
  await owner.post("/scopes", { slug });
  await owner.put(`/scopes/${slug}/secrets/CRM_TOKEN`, { value: "the-shared-token" });
  const headers = { "x-token": "${CRM_TOKEN}" };
  await owner.post(`/scopes/${slug}/servers`, { name: "crm", entry: { url: upstream.url, headers } });
  const path = `/scopes/${slug}/servers/crm`;
  return {
    ...{ owner, path, upstream },
    editor: await join(yard.toolyard, `${slug}@example.com`, { project: slug, projectRole: "editor" }),
    addHeader: async (who: CookieClient, value: string, accepted: string[] = []) =>
      (await who.request("PATCH", path, { entry: { headers: { ...headers, "x-more": value } }, accepted })).body,
    stateFor: async (who: CookieClient) => (await who.post(`${path}/reconnect`, {})).state,
  };
}

test("an editor's header is saved only once its consequences are accepted, and they come true", async () => {
  const { owner, editor, path, upstream, addHeader, stateFor } = await project("first");
  const { consequences } = (await addHeader(editor, "eu")).error;
  expect(consequences).toEqual([
    expect.stringContaining("will not get the project's shared CRM_TOKEN"),
    expect.stringContaining("its address is private"),
  ]);
  expect((await addHeader(editor, "eu", consequences.slice(1))).error.consequences).toEqual(consequences);
  const text = JSON.stringify({ mcpServers: { crm: { url: `${upstream.url}?v=2` } } });
  const replacing = await editor.request("POST", "/scopes/first/import", { text, replace: true, accepted: [] });
  expect(replacing.body.error.consequences).toEqual(consequences.slice(1));
  expect(await stateFor(owner)).toBe("connected");
  expect(await editor.patch(path, { entry: { description: "Customers" }, accepted: [] })).toHaveProperty("changeId");
  expect(await addHeader(editor, "eu", consequences)).toHaveProperty("changeId");
  expect(await stateFor(owner)).toBe("failed");
});

test("a manager is asked only when members lose their own secrets, or need a new one", async () => {
  const { owner, editor, path, addHeader, stateFor } = await project("second");
  expect(await addHeader(owner, "eu")).toHaveProperty("changeId");
  expect(await stateFor(editor)).toBe("connected");
  expect((await addHeader(owner, "${REGION}")).error.consequences).toEqual([
    expect.stringContaining("until they store and grant REGION"),
  ]);

  await editor.put("/scopes/me/secrets/CRM_TOKEN", { value: "the-editors-token" });
  const [{ destinationId }] = (await editor.get("/scopes/second/secrets")).needs;
  await editor.post(`${path}/grant`, { destinationId });
  const { consequences } = (await addHeader(owner, "us")).error;
  expect(consequences).toEqual([expect.stringContaining("will fail for 1 other member")]);
  const { changeId } = await addHeader(owner, "us", consequences);
  expect(await stateFor(editor)).toBe("failed");
  await owner.post(`/scopes/second/history/${changeId}/revert`, { accepted: [] });
  expect(await stateFor(editor)).toBe("connected");
});

test("an editor hears that a private server will not work if they bring it back, and an admin can", async () => {
  const { owner, editor, path, stateFor } = await project("third");
  const revert = `/scopes/third/history/${(await editor.delete(path)).changeId}/revert`;
  const { body } = await editor.request("POST", revert, { accepted: [] });
  expect(body).toMatchObject({ error: { consequences: [expect.stringContaining("its address is private")] } });
  await owner.post(revert, { accepted: [] });
  expect(await stateFor(editor)).toBe("connected");
});
