import { expect, test } from "vitest";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { apiClient } from "../../support/toolyard.ts";
import { addShop } from "./sign-in-kit.ts";

const yard = sharedToolyard();

/** A personal server, and a project whose key has added one of the same name and URL. */
async function twins(slug: string) {
  const { api, url } = yard.toolyard;
  const shop = await addShop(yard.toolyard);
  await api.post("/scopes", { slug });
  const secret = await yard.toolyard.createKey({ manage: true }, slug);
  const key = apiClient(url, secret);
  const server = { name: shop.name, entry: { url: shop.servers.url } };
  await key.post(`/scopes/${slug}/servers`, server);
  const path = `/scopes/${slug}/servers/${shop.name}`;
  const whoami = async () => {
    await key.post(`${path}/reconnect`, {});
    const { body } = await key.request("POST", `/scopes/${slug}/calls`, { name: `${shop.name}__whoami` });
    return body.error?.code ?? body.result.content[0].text;
  };
  return { shop, key, secret, server, path, whoami };
}

test("a personal sign-in serves a project's server of the same name and URL only after a Connect there", async () => {
  const { shop, secret, server, path, whoami } = await twins("web");
  await shop.connect("personal");
  expect(await whoami()).toBe("sign_in_needed");
  const trial = await fetch(`${yard.toolyard.url}/api/v1/scopes/web/trials`, {
    method: "POST",
    headers: { authorization: `Bearer ${secret}`, "content-type": "application/json" },
    body: JSON.stringify(server),
  });
  expect(await trial.text()).toContain('"state":"needs-auth"');

  const { authorizationUrl } = await yard.toolyard.api.post(`${path}/sign-in`, {});
  await shop.finish(await createBrowser().approve(authorizationUrl, { account: "personal" }));
  expect([await whoami(), await shop.call()]).toEqual(["personal", "personal"]);
});

test("a project's key can neither make, replace nor end a sign-in that serves its holder elsewhere", async () => {
  const { shop, key, path } = await twins("docs");
  const statuses = async () => [
    (await key.request("POST", `${path}/sign-in`, {})).status,
    (await key.request("DELETE", `${path}/sign-in`, {})).status,
  ];
  expect(await statuses()).toEqual([403, 403]);
  await shop.connect("personal");
  expect(await statuses()).toEqual([403, 403]);
  expect(await shop.call()).toBe("personal");

  // Pi still has the sign-in, and so may another project.
  await yard.toolyard.api.request("DELETE", shop.path, {});
  expect(await statuses()).toEqual([403, 403]);
  expect(shop.entry().tokens).toBeDefined();
});
