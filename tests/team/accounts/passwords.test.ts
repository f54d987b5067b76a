import { afterAll, beforeAll, expect, test } from "vitest";
import { FAILURES_PER_ACCOUNT, FAILURES_PER_ADDRESS } from "../../../server/team/accounts/passwords.ts";
import { createScratch } from "../../support/scratch.ts";
import { cookieClient, join, ownersBrowser, PASSWORD } from "../../support/team.ts";
import { type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;

// An https address means a proxy, so each test can come from an address of its own.
beforeAll(
  async () => void (toolyard = await startToolyard(scratch, { env: { TOOLYARD_URL: "https://tools.example.com" } })),
);
afterAll(() => toolyard.stop().then(scratch.remove));

const from = (address: string) => cookieClient(toolyard.url, { "x-forwarded-for": address });

async function guessAtOnce(count: number, attempt: (index: number) => Promise<string | null>) {
  const errors = await Promise.all(Array.from({ length: count }, (_, index) => attempt(index)));
  return {
    checked: errors.filter((error) => error === "CredentialsSignin").length,
    throttled: errors.filter((error) => error === "limit_exceeded").length,
  };
}

test("the right password signs in, whatever the email's case, and signing out ends the session", async () => {
  await join(toolyard, "first@example.com");
  const browser = from("192.0.2.1");
  expect(await browser.signIn("first@example.com", "not the password")).toBe("CredentialsSignin");
  expect(await browser.me()).toBeUndefined();
  expect(await browser.signIn(" First@Example.com")).toBeNull();
  const copy = from("192.0.2.1");
  for (const [name, value] of browser.cookies) copy.cookies.set(name, value);
  expect((await copy.me()).email).toBe("first@example.com");
  await browser.postToAuth("signout");
  expect(await copy.me()).toBeUndefined();
});

test("guesses from many addresses close an account, the same for an unknown one, but not to its own browser", async () => {
  const member = await join(toolyard, "guessed@example.com");
  for (const email of [member.email, "nobody@example.com"]) {
    const outcome = await guessAtOnce(FAILURES_PER_ACCOUNT + 3, (index) =>
      from(`198.51.100.${index}`).signIn(email, "a guess"),
    );
    expect(outcome).toEqual({ checked: FAILURES_PER_ACCOUNT, throttled: 3 });
  }
  expect(await from("192.0.2.2").signIn(member.email)).toBe("limit_exceeded");
  await member.postToAuth("signout");
  expect(await member.signIn(member.email)).toBeNull();
});

test("guesses at many accounts close one address, whatever it claims before the proxy's entry", async () => {
  const bystander = await join(toolyard, "bystander@example.com");
  const outcome = await guessAtOnce(FAILURES_PER_ADDRESS + 2, (index) =>
    from(`198.51.100.${index}, 203.0.113.1`).signIn(`person${index}@example.com`),
  );
  expect(outcome).toEqual({ checked: FAILURES_PER_ADDRESS, throttled: 2 });
  expect(await from("203.0.113.2").signIn("bystander@example.com")).toBeNull();
  await bystander.put("/me/password", { current: PASSWORD, password: "a new password" });
  expect(await from("203.0.113.1").signIn(bystander.email, "a new password")).toBe("limit_exceeded");
});

test("a new password needs the current one, and ends the other sessions", async () => {
  const member = await join(toolyard, "changer@example.com");
  const other = from("192.0.2.3");
  await other.signIn(member.email);
  const change = (current: string, password: string) => member.request("PUT", "/me/password", { current, password });
  expect((await change("not it", "a new password")).body.error.fields).toHaveProperty("current");
  expect((await change(PASSWORD, "short")).body.error.fields).toHaveProperty("password");
  expect(await other.me()).toBeDefined();
  expect((await change(PASSWORD, "a new password")).status).toBe(200);
  expect([(await member.me())?.id, await other.me()]).toEqual([member.id, undefined]);
  expect(await other.signIn(member.email)).toBe("CredentialsSignin");
  expect(await other.signIn(member.email, "a new password")).toBeNull();
});

test("the owner gives themselves an email, then a password", async () => {
  const owner = await ownersBrowser(toolyard);
  expect((await owner.request("PUT", "/me/password", { password: PASSWORD })).status).toBe(400);
  await owner.patch("/me", { email: "owner@example.com" });
  await owner.put("/me/password", { password: PASSWORD });
  const browser = from("192.0.2.4");
  await browser.signIn("owner@example.com");
  expect((await browser.me()).role).toBe("owner");
});

test("the owner needs no old password just after their link, and does after a password", async () => {
  const byPassword = from("192.0.2.5");
  await byPassword.signIn("owner@example.com");
  const change = { password: "one that is not forgotten" };
  expect((await byPassword.request("PUT", "/me/password", change)).body.error.fields).toHaveProperty("current");
  await (await ownersBrowser(toolyard)).put("/me/password", change);
  expect(await byPassword.me()).toBeUndefined();
  expect(await byPassword.signIn("owner@example.com", change.password)).toBeNull();
});
