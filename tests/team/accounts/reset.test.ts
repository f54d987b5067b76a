import { expect, test } from "vitest";
import { FAILURES_PER_ACCOUNT } from "../../../server/team/accounts/passwords.ts";
import { oauthClient } from "../../api/oauth-client.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { cookieClient, join, signInMachine, type Teammate, tokenOf } from "../../support/team.ts";
import { apiClient } from "../../support/toolyard.ts";

const yard = sharedToolyard();
const NEW_PASSWORD = "a new and longer password";

async function reset({ email }: Pick<Teammate, "email">, fields = {}) {
  const { stdout } = await yard.toolyard.cli(["user", "reset", email]);
  const token = tokenOf(/http\S+/.exec(stdout)![0]);
  await apiClient(yard.toolyard.url).post("/invitations/accept", { token, password: NEW_PASSWORD, ...fields });
}

const works = async (key: string) =>
  (await yard.post({ id: 1, method: "ping" }, { authorization: `Bearer ${key}` })).status !== 401;

test.each([
  ["revokes", {}, false],
  ["keeps, when told to,", { revokeKeys: false }, true],
])("a reset %s keys, machines, clients and the approvals that would make more", async (name, fields, isKept) => {
  const { url } = yard.toolyard;
  const member = await join(yard.toolyard, `${name.slice(0, 5)}@example.com`);
  const machine = await signInMachine(url, member);
  const client = await oauthClient(url, "/mcp");
  const credentials = [
    await member.createKey(),
    machine.credential,
    (await machine.post("/scopes/me/keys", {})).secret,
    (await client.signIn(member)).access_token,
  ];
  const code = await client.codeFrom(member);
  const login = await apiClient(url).post("/machine-logins", { machine: "spare" });
  await member.put(`/machine-logins/${login.code}`, { approve: true });

  await reset(member, fields);
  credentials.push(
    (await client.redeem(code)).access_token,
    (await apiClient(url).post("/machine-logins/poll", { pollToken: login.pollToken })).credential,
  );
  expect(await Promise.all(credentials.map(works))).toEqual(credentials.map(() => isKept));
  expect(await works(yard.key)).toBe(true);
});

test("accepting an invitation keeps a key that the owner made for the newcomer", async () => {
  const person = { email: "newcomer@example.com" };
  await yard.toolyard.api.post("/people", person);
  const { stdout } = await yard.toolyard.cli(["key", "create", "--user", person.email]);
  await reset(person);
  expect(await works(stdout.trim())).toBe(true);
});

test("a reset lifts the lock-out, of the account and of its own browser", async () => {
  const member = await join(yard.toolyard, "locked@example.com");
  const browsers = [cookieClient(yard.toolyard.url), member];
  for (const browser of browsers) {
    await browser.signIn(member.email, "a guess");
    await Promise.all(Array.from({ length: FAILURES_PER_ACCOUNT }, () => browser.signIn(member.email, "a guess")));
    expect(await browser.signIn(member.email)).toBe("limit_exceeded");
  }
  await reset(member);
  for (const browser of browsers) expect(await browser.signIn(member.email, NEW_PASSWORD)).toBeNull();
});
