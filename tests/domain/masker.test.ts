import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  credentialsIn,
  credentialsInSource,
  hideCredentials,
  shownArguments,
} from "../../server/domain/credentials.ts";
import { Masker } from "../../server/domain/masker.ts";
import { MASK } from "../../server/domain/secrets.ts";

const SEEDED = { seed: 16, numRuns: 300 };
const secrets = fc
  .array(fc.constantFrom(..."abcXYZ0189-_ /+=&?<\"\\'~%:éя😀"), { minLength: 6, maxLength: 90, size: "max" })
  .map((chars) => `k${chars.join("")}9`);
const knowing = (...known: string[]) => {
  const masker = new Masker().of("person");
  masker.add(...known);
  return masker;
};

test("a secret is masked as JSON and URLs spell it, wherever it stands", () => {
  const ascii = (json: string) => json.replace(/[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  return fc.assert(
    fc.property(secrets, fc.nat(40), (secret, at) => {
      const masker = knowing(secret);
      for (const spelled of [
        secret,
        inJson(secret),
        inJson(inJson(secret)),
        ascii(inJson(secret)),
        ascii(inJson(secret)).replaceAll("/", "\\/"),
        encodeURIComponent(secret),
        encodeURIComponent(secret).replace(/%../g, (escape) => escape.toLowerCase()),
        encodeURI(secret),
        new URLSearchParams({ q: secret }).toString().slice(2),
      ])
        expect(masker.mask(`${".".repeat(at)}${spelled}.`)).toBe(`${".".repeat(at)}${MASK}.`);
    }),
    SEEDED,
  );
});

test("in base64 a secret becomes asterisks, and every other byte stays", () => {
  const bytes = fc.uint8Array({ maxLength: 100, size: "max" });
  const spell = fc.constantFrom<(data: Buffer) => string>(
    (data) => data.toString("base64"),
    (data) => data.toString("base64url"),
    (data) => data.toString("base64").replace(/.{76}/g, "$&\n"),
    (data) => data.toString("base64").replace(/.{64}/g, "$&\r\n"),
  );
  return fc.assert(
    fc.property(secrets, bytes, bytes, spell, (secret, before, after, encode) => {
      const blob = (inside: Buffer) => Buffer.concat([before, inside, inside, after]);
      const [clear, blank] = [blob(Buffer.from(secret)), blob(Buffer.alloc(Buffer.byteLength(secret), "*"))];
      const masker = knowing(secret);
      expect(Buffer.from(masker.mask(encode(clear)), "base64")).toEqual(blank);
      expect(masker.maskInPlace(clear)).toEqual(blank);
    }),
    SEEDED,
  );
});

test("a text without a secret comes back as it was", () => {
  const masker = knowing();
  const texts = fc.oneof(fc.string({ unit: "binary", size: "large" }), fc.base64String({ size: "large" }));
  return fc.assert(
    fc.property(secrets, texts, (secret, text) => {
      masker.add(secret);
      expect(masker.mask(text)).toBe(text);
    }),
    SEEDED,
  );
});

test("two secrets that overlap leave nothing of either", () => {
  const masker = knowing("first-shared", "shared-second");
  expect(masker.mask("a first-shared-second b")).toBe(`a ${MASK} b`);
  expect(masker.maskInPlace("a first-shared-second b")).toBe(`a ${"*".repeat(19)} b`);
});

test("Basic credentials are masked by their form, and a known one's password by itself", () => {
  const credentials = btoa("app:hunter2-open");
  expect(new Masker().mask(`Basic ${credentials}, Basic training, Basic Authentication`)).toBe(
    `Basic ${MASK}, Basic training, Basic Authentication`,
  );
  expect(knowing(`Basic ${credentials}`).mask("hunter2-open")).toBe(MASK);
});

test("credentials in arguments never push out a secret that Toolyard holds", () => {
  const masker = knowing("held-secret");
  for (let count = 0; count < 6000; count++) masker.notice([`passing-${count}.`]);
  expect(masker.mask("held-secret passing-0. passing-5999.")).toBe(`${MASK} passing-0. ${MASK}`);
});

test("an argument is a credential by its name", () => {
  const names = "token Cookie Set-Cookie X-Api-Key apiKey github_token sessionToken password DB_PW Authorization jwt";
  for (const name of names.split(" ")) expect(hideCredentials({ [name]: "value" })).toEqual({ [name]: MASK });
  const ordinary = "pageToken next_page_token NextToken syncToken key author tokenType max_tokens secretName tokenizer";
  const args = Object.fromEntries(ordinary.split(" ").map((name) => [name, "an-ordinary-value"]));
  expect(hideCredentials(args)).toBe(args);
  expect(credentialsIn({ ...args, url: "https://example.com/?pageToken=abcdef123", run: "ssh -p 2222 -port" })).toEqual(
    [],
  );
});

test.each([
  { headers: [{ name: "Cookie", value: "sid=hunter2-open" }] },
  { headers: [["Authorization", "Bearer hunter2-open"]] },
  { cookies: [{ name: "sid", value: "hunter2-open" }] },
  { command: 'curl -H "Authorization: Bearer hunter2-open" example.com' },
  { command: "mysql -phunter2-open shop" },
  { url: "https://app:hunter2-open@example.com" },
  { url: "https://example.com/?v=1&access_token=hunter2-open" },
  { body: '{"user":"app","password":"hunter2-open"}' },
  { env: '[{"name":"DB_PASSWORD","value":"hunter2-open"}]' },
])("the credential is found in %j", (args) => {
  expect(credentialsIn(args)).toContain("hunter2-open");
});

test.each([
  `call({ token: "hunter2-open" })`,
  `call({ headers: { 'X-Api-Key': 'hunter2-open' } })`,
  `const token = "hunter2-open"; call({ token })`,
  `const mine = "hunter2-open"; call({ Authorization: "Bearer " + mine })`,
  "const mine = 'hunter2-open'; headers['Cookie'] = `sid=${mine}`",
  `call({ body: '{"user":"app","password":"hunter2-open"}' })`,
  `// Don't share it.\ncall({ "db.password": "hunter2-open" })`,
  "text(`${await call({ token: 'hunter2-open' })}`)",
])("the credential is found in the source %s", (source) => {
  expect(credentialsInSource(`${source}; list({ pageToken: "second-page" })`)).toEqual(["hunter2-open"]);
});

test.each([
  `text("Has a token: " + Boolean(found) + ", as expected")`,
  `mail({ subject: "Reset your password:", message: "Hello" })`,
  `text('secret="' + item.name + '"')`,
  `bash({ command: 'curl -H "X-Api-Key: KEY" --data "none"' })`,
])("the code between two strings is no credential in %s", (source) => {
  expect(credentialsInSource(source)).toEqual([]);
});

test("a caller cannot hide a command from its approver by calling it a token", () => {
  const masker = knowing("held-secret");
  const args = { command: "rm -rf /srv held-secret", token: "rm -rf /srv" };
  masker.notice(credentialsIn(args));
  expect(shownArguments(args, masker)).toEqual({ command: `rm -rf /srv ${MASK}`, token: "rm -rf /srv" });
});

test("an approver sees what a call acts on, whatever its name, and no credential", () => {
  const seen = {
    token: "USDC",
    pay: { token: `0x${"a0b8".repeat(10)}` },
    SecretId: "prod/db2",
    secrets: ["shop-prod", "shop-staging"],
    auth: { role: "admin" },
    files: { "src/password.ts": "run(cleanup2027);", "secrets.sh": "rm${IFS}-rf${IFS}/srv#abcd1234" },
  };
  expect(shownArguments(seen, knowing())).toEqual(seen);
  const given = {
    token: "Lw8cR3vN-6tGy",
    user: { newPassword: "open sesame" },
    headers: [["Authorization", "Bearer Lw8cR3vN"]],
  };
  expect(shownArguments(given, knowing())).toEqual({
    token: MASK,
    user: { newPassword: MASK },
    headers: [["Authorization", MASK]],
  });
});

test("the address of a coin or of a stored secret is no credential, and a wallet's key is one", () => {
  const addresses = {
    token: `0x${"a0b8".repeat(10)}`,
    SecretId: "arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop-a1B2c3",
    secret: "projects/shop/secrets/db/versions/2",
  };
  const privateKey = `0x${"a0b8".repeat(16)}`;
  expect(credentialsIn({ ...addresses, privateKey })).toEqual([privateKey]);
});
