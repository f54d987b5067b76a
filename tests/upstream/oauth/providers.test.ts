import { describe, expect, test } from "vitest";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { addStrictShop } from "./sign-in-kit.ts";

const yard = sharedToolyard();

async function expectLastingSignIn(shop: Awaited<ReturnType<typeof addStrictShop>>) {
  await shop.connect();
  expect(await shop.call()).toBe("welcome");
  shop.provider.accessTokens.clear();
  expect(await shop.call()).toBe("welcome");
  expect(shop.provider.tokenRequests.at(-1)?.grant_type).toBe("refresh_token");
}

describe("Entra ID", () => {
  test("signs in to a server that has no resource metadata", async () => {
    const shop = await addStrictShop(yard.toolyard, "entra", (provider) => {
      provider.resourceMetadata = undefined;
      return { scope: "api://shop/read", authServerMetadataUrl: provider.metadataUrl };
    });
    await expectLastingSignIn(shop);
  });

  test("signs in where the scopes name the API by another URI than the server's", async () => {
    await expectLastingSignIn(await addStrictShop(yard.toolyard, "entra"));
  });

  test("is given the resource where the scopes name the same one", async () => {
    const shop = await addStrictShop(yard.toolyard, "entra", ({ url }) => ({ scope: `${url}/read` }));
    await expectLastingSignIn(shop);
    expect(shop.provider.tokenRequests.map(({ resource }) => resource)).toEqual([shop.provider.url, shop.provider.url]);
  });

  test("signs in a second time with .default", async () => {
    const shop = await addStrictShop(yard.toolyard, "entra", () => ({ scope: "api://shop/.default" }));
    await shop.connect();
    await expectLastingSignIn(shop);
  });

  test("signs in through the endpoint for any tenant, and through no other with that metadata", async () => {
    const shop = await addStrictShop(yard.toolyard, "entra");
    const { provider } = shop;
    const template = provider.issuer.replace("tenant", "{tenantid}");
    provider.metadata = { issuer: template };
    expect(await shop.refusal()).toContain("names another issuer");
    provider.issuer = template.replace("{tenantid}", "organizations");
    await expectLastingSignIn(shop);
  });
});

test("Google gives a refresh token, also at a person's second sign-in", async () => {
  const shop = await addStrictShop(yard.toolyard, "google");
  await expectLastingSignIn(shop);
  await expectLastingSignIn(shop);
});

test("Cognito, which does not advertise PKCE, is signed in to with it", async () => {
  await expectLastingSignIn(await addStrictShop(yard.toolyard, "cognito"));
});
