import { scryptSync } from "node:crypto";
import { mkdirSync } from "node:fs";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { AuditLog } from "../../../server/team/accounts/audit-log.ts";
import { ClientGrants, REFRESH_OVERLAP_MS } from "../../../server/team/accounts/client-grants.ts";
import { Invitations } from "../../../server/team/accounts/invitations.ts";
import { Keys } from "../../../server/team/accounts/keys.ts";
import { MachineLogins } from "../../../server/team/accounts/machine-logins.ts";
import { Passwords } from "../../../server/team/accounts/passwords.ts";
import { People } from "../../../server/team/accounts/people.ts";
import { Masker } from "../../../server/domain/masker.ts";
import { Sessions } from "../../../server/team/accounts/sessions.ts";
import { Throttle } from "../../../server/team/accounts/throttle.ts";
import { definedKinds } from "../../../server/store/kind.ts";
import { Store } from "../../../server/store/store.ts";
import { freshScratch } from "../../support/fresh.ts";

const [MINUTE_MS, DAY_MS] = [60_000, 24 * 3_600_000];
const log = pino({ level: "silent" });
const pass = (ms: number) => vi.setSystemTime(Date.now() + ms);

async function openAccounts() {
  const home = freshScratch().toolyardHome;
  mkdirSync(home, { recursive: true });
  const store = await Store.open({ home });
  onTestFinished(() => (vi.useRealTimers(), store.close()));
  const people = await People.load(store);
  return { store, people, id: people.owner.id, keys: await Keys.load(store, people, log) };
}

test.each([
  ["invitation", 7],
  ["reset", 1],
] as const)("the %s link expires after %i × 24 hours", async (kind, days) => {
  const { store, people, id } = await openAccounts();
  const invitations = new Invitations(store, people);
  const { token } = await invitations.create(kind, id, id);
  pass(days * DAY_MS - MINUTE_MS);
  expect(await invitations.find(token)).toBeDefined();
  pass(2 * MINUTE_MS);
  expect(await invitations.find(token)).toBeUndefined();
});

test("the owner's sign-in link lasts an hour", async () => {
  const { store, people, id } = await openAccounts();
  const sessions = new Sessions(store, people);
  const [early, late] = [await sessions.createSignInToken(id), await sessions.createSignInToken(id)];
  pass(59 * MINUTE_MS);
  expect(await sessions.redeemSignInToken(early)).toBeDefined();
  pass(2 * MINUTE_MS);
  expect(await sessions.redeemSignInToken(late)).toBeUndefined();
});

test("a session is fresh from its link for 15 minutes", async () => {
  const { store, people, id } = await openAccounts();
  const sessions = new Sessions(store, people);
  const session = await sessions.start(id, { byLink: true });
  pass(14 * MINUTE_MS);
  expect(await sessions.isFreshFromLink(session)).toBe(true);
  pass(2 * MINUTE_MS);
  expect(await sessions.isFreshFromLink(session)).toBe(false);
});

test("a password is stored as a scrypt hash, and wrong ones count for 15 minutes", async () => {
  const { store, people, id } = await openAccounts();
  const passwords = new Passwords(store, people);
  await passwords.set(id, "correct horse");
  const { cost, salt, hash } = (await store.documents(definedKinds.get("password")!).get(id)) as any;
  expect(scryptSync("correct horse", salt, 32, { ...cost, maxmem: 2 ** 27 }).toString("base64")).toBe(hash);
  await Promise.all(Array.from({ length: 10 }, () => passwords.confirm(id, "a guess")));
  pass(14 * MINUTE_MS);
  await expect(passwords.confirm(id, "correct horse")).rejects.toMatchObject({ code: "limit_exceeded" });
  pass(2 * MINUTE_MS);
  expect(await passwords.confirm(id, "correct horse")).toBe(true);
});

test("a machine's code lasts ten minutes", async () => {
  const { store, keys } = await openAccounts();
  const logins = new MachineLogins(store, keys);
  const { pollToken } = await logins.start("laptop", undefined);
  pass(11 * MINUTE_MS);
  expect(await logins.poll(pollToken)).toEqual({ state: "expired" });
});

test("an access token lasts an hour, a replaced refresh token a moment, and an unused grant 90 days", async () => {
  const { store, keys, id } = await openAccounts();
  const grants = new ClientGrants(store, keys);
  const consent = {
    clientId: "client",
    redirectUri: "",
    codeChallenge: "",
    resource: "",
    key: { userId: id, scopeId: id, label: "client" },
  };
  const signIn = async () => (await grants.redeem(await grants.createCode(consent)))!;
  const [copied] = [await signIn(), await signIn()];
  expect(grants.authenticate(copied.access_token)).toBeDefined();
  pass(61 * MINUTE_MS);
  expect(grants.authenticate(copied.access_token)).toBeUndefined();

  expect(await grants.refresh(copied.refresh_token, "client", undefined)).toBeDefined();
  pass(REFRESH_OVERLAP_MS + 1);
  expect(await grants.refresh(copied.refresh_token, "client", undefined)).toBeUndefined();
  await grants.prune();
  expect(keys.list()).toHaveLength(1);
  pass(90 * DAY_MS);
  await grants.prune();
  expect(keys.list()).toEqual([]);
});

test("the audit log is bounded, and refusals cannot push out what was done", async () => {
  const { store } = await openAccounts();
  const audit = new AuditLog({ store, log, masker: new Masker() });
  for (const action of ["done 1", "done 2", "done 3", "refused 1", "refused 2", "refused 3"])
    await audit.record({
      person: undefined,
      via: "test",
      address: undefined,
      action,
      refused: action.startsWith("refused"),
    });
  await audit.prune({ max: { done: 2, refused: 1 } });
  expect((await audit.list({ limit: 10 })).map(({ action }) => action)).toEqual(["refused 3", "done 3", "done 2"]);
  for (let days = 0; days <= 400; days += 5) {
    pass(5 * DAY_MS);
    await audit.prune();
  }
  expect(await audit.list({ limit: 10 })).toEqual([]);
});

test("a routine read is logged again after a week, and at once from another address", async () => {
  const audit = new AuditLog({ ...(await openAccounts()), log, masker: new Masker() });
  const read = async (address: string) => {
    await audit.record({ person: undefined, via: "machine", address, action: "Read a secret", isRoutine: true });
    return (await audit.list({ limit: 10 })).length;
  };
  expect([await read("10.0.0.1"), await read("10.0.0.1"), await read("10.0.0.2")]).toEqual([1, 1, 2]);
  pass(6 * DAY_MS);
  expect(await read("10.0.0.1")).toBe(2);
  pass(2 * DAY_MS);
  expect(await read("10.0.0.1")).toBe(3);
});

test("a throttle opens again, even while attempts keep coming", async () => {
  const throttle = new Throttle((await openAccounts()).store, "password", 2 * MINUTE_MS);
  const take = () => throttle.take({ name: 2 });
  const takeBackFirst = await take();
  pass(MINUTE_MS);
  await (await take())!();
  expect([await take(), await take()]).toEqual([expect.any(Function), undefined]);
  pass(MINUTE_MS);
  expect([await take(), await take()]).toEqual([expect.any(Function), expect.any(Function)]);
  await takeBackFirst!();
  expect(await take()).toBeUndefined();
});
