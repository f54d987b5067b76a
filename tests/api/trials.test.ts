import { expect, onTestFinished, test } from "vitest";
import { listen } from "../fixtures/oauth-servers.ts";
import { addShop } from "../upstream/oauth/sign-in-kit.ts";
import { echoServer } from "../support/servers.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";
import { apiClient } from "../support/toolyard.ts";

const yard = sharedToolyard();

async function tryOut(api: ReturnType<typeof apiClient>, scope: string, name: string, entry: object) {
  const lines: string = await api.post(`/scopes/${scope}/trials`, { name, entry });
  return JSON.parse(lines.trim().split("\n").at(-1)!).done;
}

test("a trial with a project's key cannot say where its holder's sign-in is refreshed", async () => {
  const { api, url, createKey } = yard.toolyard;
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  await shop.expireUnannounced();
  const asked: unknown[] = [];
  const other = await listen((request, response) => (asked.push(request.url), response.writeHead(404).end()));
  onTestFinished(other.close);
  await api.post("/scopes", { slug: "shop" });
  const key = apiClient(url, await createKey({ manage: true }, "shop"));

  const entry = { url: shop.servers.url, oauth: { authServerMetadataUrl: `${other.url}/metadata` } };
  const { state } = await tryOut(key, "shop", shop.name, entry);
  expect([state, asked]).toEqual(["needs-auth", []]);
  expect((await tryOut(key, "shop", "echo", echoServer())).state).toBe("connected");
  expect(await shop.call()).toBe("first");
});

test("a trial is in the audit log, since it can run a program and leaves no trace", async () => {
  const { api } = yard.toolyard;
  expect((await tryOut(api, "me", "tried", echoServer())).state).toBe("connected");
  expect((await api.get("/audit")).events[0]).toMatchObject({
    action: "Tested a server called tried without saving it",
  });
});
