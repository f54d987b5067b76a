import { expect, test } from "vitest";
import { freshToolyard } from "../../support/fresh.ts";
import { echoServer } from "../../support/servers.ts";

test("one server's history reaches back past its renames, page by page", async () => {
  const { api, addServer } = await freshToolyard();
  const rename = (from: string, name: string) => api.patch(`/scopes/me/servers/${from}`, { name });
  const history = async (query: string): Promise<{ id: number; server: string }[]> =>
    (await api.get(`/scopes/me/history?${query}`)).changes;
  await addServer("first", echoServer());
  await rename("first", "second");
  await addServer("first", { url: "http://127.0.0.1:9/mcp" });
  for (let timeout = 1; timeout <= 205; timeout++) await api.patch("/scopes/me/servers/first", { entry: { timeout } });
  await rename("second", "third");

  const all = await history("server=third");
  expect(all.map(({ server }) => server)).toEqual(["third", "second", "first"]);
  expect(await history(`server=third&limit=1&before=${all[0]?.id}`)).toEqual([all[1]]);
  await api.delete("/scopes/me/servers/third");
  expect(await history("server=third")).toHaveLength(4);
  expect(await history("server=unknown")).toEqual([]);
});
