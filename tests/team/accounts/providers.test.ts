import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createScratch } from "../../support/scratch.ts";
import { cookieClient, ownersBrowser, PASSWORD, tokenOf } from "../../support/team.ts";
import { type RunningToolyard, startToolyard } from "../../support/toolyard.ts";
import { CLIENT, startGithub, startOidc } from "./identity-providers.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  await (await ownersBrowser(toolyard)).patch("/me", { email: "owner@example.com" });
});
afterAll(() => toolyard.stop().then(scratch.remove));

describe.each([
  ["oidc", startOidc],
  ["github", startGithub],
])("%s", (kind, start) => {
  let outside: Awaited<ReturnType<typeof startOidc>>;
  const startOutside = () => start(`${toolyard.url}/api/auth/callback/${kind}`);
  const save = (fields: object) =>
    toolyard.api.request("PUT", `/sign-in-providers/${kind}`, {
      kind,
      name: kind,
      url: outside.url,
      ...CLIENT,
      ...fields,
    });
  const invite = (name: string) => toolyard.api.post("/people", { email: `${name}-${kind}@example.com` });

  beforeAll(async () => {
    outside = await startOutside();
    await save({});
  });
  afterAll(() => outside.close());

  /** Resolves to the signed-in person's id, or to the error that the sign-in page is given. */
  async function signIn(
    user: typeof outside.user,
    { browser = cookieClient(toolyard.url), callbackUrl = "/", at = outside } = {},
  ) {
    at.user = user;
    let url = await browser.postToAuth(`signin/${kind}`, { callbackUrl });
    while (url.origin !== toolyard.url || url.pathname.startsWith("/api/"))
      url = new URL((await browser.send(url.href)).headers.get("location")!, url);
    return url.searchParams.get("error") ?? (await browser.me()).id;
  }

  test("an invited person gets in by a verified email, which uses up the invitation, and stays linked", async () => {
    const { person, url } = await invite("invited");
    expect(await signIn({ id: 1, email: person.email.toUpperCase(), verified: true })).toBe(person.id);
    expect((await toolyard.api.request("POST", "/invitations/look", { token: tokenOf(url) })).status).toBe(404);
    expect(await signIn({ id: 1, email: "changed@example.com", verified: false })).toBe(person.id);
    expect((await toolyard.api.get("/audit?limit=1")).events).toMatchObject([
      { action: "Signed in", via: kind, refused: false },
    ]);
  });

  test("an unverified email links nobody, and an unknown one makes no account", async () => {
    const { person } = await invite("unverified");
    expect(await signIn({ id: 2, email: person.email, verified: false })).toBe("AccessDenied");
    expect(await signIn({ id: 3, email: "stranger@example.com", verified: true })).toBe("AccessDenied");
  });

  test("a reset unlinks the person's provider", async () => {
    const { person } = await invite("reset");
    expect(await signIn({ id: 6, email: person.email, verified: true })).toBe(person.id);
    const { url } = await toolyard.api.post(`/people/${person.id}/link`);
    await cookieClient(toolyard.url).post("/invitations/accept", { token: tokenOf(url), password: PASSWORD });
    expect(await signIn({ id: 6, email: "changed@example.com", verified: true })).toBe("AccessDenied");
  });

  test.each([
    ["unlinked", 71],
    ["removed", 72],
  ])("a reset revokes the keys of someone whose only provider was %s", async (how, id) => {
    const { person } = await invite(how);
    const browser = cookieClient(toolyard.url);
    await signIn({ id, email: person.email, verified: true }, { browser });
    await browser.post("/scopes/me/keys", {});
    onTestFinished(async () => void (await save({})));
    await (how === "unlinked"
      ? browser.delete(`/me/providers/${kind}`)
      : toolyard.api.delete(`/sign-in-providers/${kind}`));
    const { url } = await toolyard.api.post(`/people/${person.id}/link`);
    await cookieClient(toolyard.url).post("/invitations/accept", { token: tokenOf(url), password: PASSWORD });
    expect((await toolyard.api.get("/keys")).keys).not.toContainEqual(expect.objectContaining({ userId: person.id }));
  });

  test("the owner is linked only by their own wish, and only to that provider's address", async () => {
    const user = { id: 4, email: "owner@example.com", verified: true };
    expect(await signIn(user)).toBe("AccessDenied");
    expect(await signIn(user, { browser: await ownersBrowser(toolyard) })).toBe("AccessDenied");
    const owner = await ownersBrowser(toolyard);
    const { id } = await owner.me();
    expect(await signIn(user, { browser: owner, callbackUrl: "/account" })).toBe(id);
    expect(await signIn(user)).toBe(id);

    const other = await startOutside();
    onTestFinished(other.close);
    await save({ url: other.url });
    expect(await signIn(user, { at: other })).toBe("AccessDenied");
    await save({});
    await owner.delete(`/me/providers/${kind}`);
    expect(await signIn(user)).toBe("AccessDenied");
  });

  test("the client secret is never returned, and stays only with its address", async () => {
    expect((await save({ url: `${outside.url}/elsewhere`, clientSecret: undefined })).body.error.fields).toHaveProperty(
      "clientSecret",
    );
    const answers = [
      await save({ clientSecret: undefined }),
      await toolyard.api.get("/sign-in-providers"),
      await toolyard.api.get("/audit"),
    ];
    expect(JSON.stringify(answers)).not.toContain(CLIENT.clientSecret);
    const { person } = await invite("later");
    expect(await signIn({ id: 5, email: person.email, verified: true })).toBe(person.id);
  });
});
