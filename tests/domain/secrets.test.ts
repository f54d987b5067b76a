import { expect, test } from "vitest";
import { Masker } from "../../server/domain/masker.ts";
import { MASK, maskEntry, secretsInEntry, unmaskEntry } from "../../server/domain/secrets.ts";
import type { ServerEntry } from "../../server/domain/server-entry.ts";

const secret = "hunter2-open";

test.each<[string, ServerEntry]>([
  ["a variable", { env: { API_KEY: secret } }],
  ["a variable that mixes in a reference", { env: { API_TOKEN: `\${USER}:${secret}` } }],
  ["a header", { headers: { Authorization: `Bearer ${secret}` } }],
  ["a client secret", { oauth: { clientSecret: secret } }],
  ["the argument after a flag", { args: ["--api-key", secret] }],
  ["a flag's value", { args: [`--token=${secret}`] }],
  ["a header in an argument", { args: ["--header", `Authorization: Bearer ${secret}`] }],
  ["a variable in an argument", { args: ["-e", `GITHUB_TOKEN=${secret}`] }],
  ["JSON in an argument", { args: [`{"region":"eu","apiKey":"${secret}"}`] }],
  ["a database URL in an argument", { args: [`postgres://app:${secret}@db/shop`] }],
  ["a database URL in a variable", { env: { DATABASE_URL: `redis://:${secret}@db` } }],
  ["a URL's query", { url: `https://example.com/mcp?key=${secret}&v=1` }],
  ["a variable with a short name", { env: { DB_PW: secret } }],
  ["such a variable in an argument", { args: [`--env=DB_PW=${secret}`] }],
  ["MySQL's flag", { args: [`-p${secret}`] }],
  ["that flag after a user's", { args: ["-u", "app", "-p", secret] }],
  ["a shell's command line", { args: ["-c", `serve -uroot -p'${secret}' --verbose`] }],
  ["a flag in a shell's command line", { args: ["-c", `serve --password ${secret}`] }],
  ["curl's credentials", { args: ["-u", `app:${secret}`] }],
  ["a second cookie", { args: ["--header", `Cookie: theme=dark; sid=${secret}`] }],
  ["a command", { headers: { Authorization: `!vault read --token=${secret}` } }],
])("a secret in %s is masked, known to the masker, and restored by an edit that leaves it alone", (_, entry) => {
  const shown = maskEntry(entry);
  expect(JSON.stringify(shown)).not.toContain(secret);
  expect(secretsInEntry(entry).join(" ")).toContain(secret);
  expect(unmaskEntry(shown, entry)).toEqual(entry);
});

test.each(["Tr0&ub4dor3", "ab,cd;Zq9xw", "it's two words", "[Zq9xw]k2"])(
  "an argument that sets the password %s is masked to its end",
  (password) => {
    const argsWith = (value: string) => [`--password=${value}`, "-e", `DB_PW=${value}`, `--env=DB_PW=${value}`];
    expect(maskEntry({ args: argsWith(password) }).args).toEqual(argsWith(MASK));
    expect(secretsInEntry({ args: argsWith(password) })).toContain(password);
  },
);

test.each<[string, (password: string) => ServerEntry]>([
  ["Zq9;x w=k2", (password) => ({ env: { ODBC: `Driver={ODBC Driver 18};Uid=app;Pwd={${password}};Encrypt=yes` } })],
  ["Zq9}}xwk2", (password) => ({ args: ["--connection", `Pwd={${password}};Uid=app`] })],
  ["Zq9xwk2", (password) => ({ args: [`Server=127.0.0.1; Password={${password}}`] })],
  ["Zq9:x@w/k2", (password) => ({ args: [`app:${password}@tcp(127.0.0.1:3306)/shop`] })],
  ["Zq9xwk2", (password) => ({ args: [`--source=app:${password}@unix(/run/mysql.sock)/shop`] })],
  ["Zq9xwk2", (password) => ({ env: { DB: `\${DB_USER}:${password}@tcp(127.0.0.1)/shop` } })],
  ["Zq9xwk2", (password) => ({ args: [`mysql://app:${password}@tcp(127.0.0.1)/shop`] })],
  ["-Zq9!xwk2", (password) => ({ args: ["--password", password] })],
  ["-9Zqxwk2", (password) => ({ args: ["--token", password, "-v"] })],
  ["-Zq9#xwk2", (password) => ({ args: ["-u", "app", "-p", password] })],
  ["$9Zq&xwk2", (password) => ({ args: [`--password=${password}`] })],
  ["$ecret!9x", (password) => ({ args: ["-e", `DB_PW=${password}`] })],
  ["$9Zqxwk2", (password) => ({ env: { DATABASE_URL: `postgres://app:${password}@127.0.0.1/shop` } })],
])("the password %s is masked whole, and nothing around it (%#)", (password, entryWith) => {
  const entry = entryWith(password);
  expect(maskEntry(entry)).toEqual(entryWith(MASK));
  expect(secretsInEntry(entry)).toContain(password);
  expect(unmaskEntry(maskEntry(entry), entry)).toEqual(entry);
});

test("an escaped password is known as its server reads it", () => {
  expect(secretsInEntry({ env: { DB: "postgres://app:$$ecret9@127.0.0.1/shop" } })).toContain("$ecret9");
  expect(secretsInEntry({ args: ["Uid=app;Pwd={Zq9}}xwk2}"] })).toContain("Zq9}xwk2");
});

test("a reference, a template or the next flag is no password", () => {
  const references = ["$DB_PW", "${DB_PW}", "$db_pw2", "$s3Key", "$A$B", "$PW%21", "$(pw)", "$1", "$@", "$env:PW"];
  const texts = [
    ...references.flatMap((it) => [`--password=${it}`, `Uid=app;Pwd={${it}};`, `app:${it}@tcp(127.0.0.1:3306)/shop`]),
    ...["app@tcp(127.0.0.1:3306)/shop", "mysql://app@tcp(127.0.0.1)/shop", "${U:-app}:${PW}@tcp(127.0.0.1)/shop"],
    ...["Uid=app;Pwd={{password}}", "Uid=app;Pwd={env:PW}", "Uid=app;Pwd={};A={b}", "/login?password={password}"],
    "token=$.data.token",
  ];
  for (const text of texts) expect(secretsInEntry({ args: [text], env: { A: text } }), text).toEqual([]);
  const flags = ["-v", "--", "-", "-1", "-100000", "--read-only", "-Xmx512m", "-Dglob=*.js", "-h127.0.0.1", "-u$USER"];
  for (const flag of [...flags, "-ume@example.com", "-I/usr/c++", "--log.level=debug"])
    expect(secretsInEntry({ args: ["--password", flag] }), flag).toEqual([]);
});

test("the password in a URL is known by itself, also where the whole URL is a secret", () => {
  const url = `postgres://app:${secret}@db/shop`;
  for (const entry of [{ args: ["--dsn", url] }, { env: { APP_DSN: url } }]) {
    expect(secretsInEntry(entry)).toEqual(expect.arrayContaining([url, secret]));
    expect(JSON.stringify(maskEntry(entry))).toContain(`"${MASK}"`);
  }
});

test("a variable in a shell's command line does not hide the command", () => {
  expect(maskEntry({ args: ["-c", `TOKEN=${secret} serve`] }).args).toEqual(["-c", `TOKEN=${MASK} serve`]);
});

test("a password of plain letters is told from a flag by the words around it", () => {
  expect(maskEntry({ args: ["-pSecret"] }).args).toEqual([`-p${MASK}`]);
  expect(maskEntry({ args: ["-uroot", "-psecret", "-port", "3306"] }).args).toEqual([
    "-uroot",
    `-p${MASK}`,
    "-port",
    "3306",
  ]);
  const docker = { args: ["run", "-u", "1000:1000", "-p", "8080:80", "image"] };
  expect(maskEntry(docker)).toEqual(docker);
});

test("an unknown field that holds a secret is masked, and restored", () => {
  const entry = { url: "https://example.com", apiKey: secret, note: "plain" };
  expect(maskEntry(entry)).toEqual({ ...entry, apiKey: MASK });
  expect(unmaskEntry(maskEntry(entry), entry)).toEqual(entry);
  expect(() => unmaskEntry(maskEntry(entry), {})).toThrow("Type the whole value again");
});

test("a token is masked under any name", () => {
  const tokens = { A: `ghp_${"a1".repeat(18)}`, B: "9f8e7d6c5b4a39281706f5e4d3c2b1a0" };
  expect(maskEntry({ env: tokens }).env).toEqual({ A: MASK, B: MASK });
  expect(maskEntry({ url: `https://example.com/s/${tokens.B}/mcp` }).url).toBe(`https://example.com/s/${MASK}/mcp`);
});

test("a token beside a pinned commit is still masked", () => {
  const source = (token: string) => `git+https://${token}@example.com/team/server@${"9f8e".repeat(10)}`;
  expect(maskEntry({ args: [source("1a2b".repeat(10))] }).args).toEqual([source(MASK)]);
});

test("references, paths and plain settings stay readable", () => {
  const entry = {
    args: [
      "-y",
      "@modelcontextprotocol/server-filesystem@2026.8.31",
      "/srv/0123456789abcdef0123456789abcdef",
      "--no-auth",
      "/srv/shop",
      "--auth=Bearer ${TOKEN}",
      "--token-file=/etc/a&b",
      "--max-tokens",
      "4000",
      ...[
        "-p",
        "8080",
        "-p8080:80",
        "-p127.0.0.1:5432:5432",
        "-port",
        "-pretty",
        "-pollInterval=5",
        "-p",
        "some-package",
      ],
      ...[
        "--keyspace",
        "analytics",
        "--tenant-id",
        "3f2a9c1e-7b4d-4e8f-9a6b-1c2d3e4f5a6b",
        "http://keycloak:8080/realm",
      ],
      "https://example.com/?account_id=9f8e7d6c5b4a39281706f5e4d3c2b1a0",
      `example/server@sha256:${"9f8e".repeat(16)}`,
      `git+https://example.com/team/server@${"9f8e".repeat(10)}#subdirectory=mcp`,
      `github:team/server#${"9f8e".repeat(10)}`,
    ],
    env: {
      TOKEN: "${TOKEN}",
      SSH_KEY_PATH: "/etc/key",
      AUTHOR: "docs team",
      USE_AUTH: "true",
      PASSWORD: "!pass show shop",
    },
    headers: { Authorization: "Bearer ${TOKEN}" },
  };
  expect(maskEntry(entry)).toEqual(entry);
});

test("two masked arguments keep their own secrets when they are moved", () => {
  const stored = { args: ["--token", "first-secret", "--password", "second-secret"] };
  expect(unmaskEntry({ args: ["-v", "--password", MASK, "--token", MASK] }, stored).args).toEqual([
    "-v",
    "--password",
    "second-secret",
    "--token",
    "first-secret",
  ]);
});

test.each([
  ["--token", ["--token", "first-secret", "--token", "second-secret"], ["--token", "new-secret", "--token", MASK]],
  ["no flag", ["a.js", `sk-${"a1".repeat(8)}`, `sk-${"b2".repeat(8)}`], ["a.js", MASK]],
])(
  "of two like secrets after %s, one that is replaced or deleted does not come back as the other",
  (_, args, edited) => {
    expect(() => unmaskEntry({ args: edited }, { args })).toThrow("Type the whole value again");
    expect(unmaskEntry({ args: [...maskEntry({ args }).args, "-v"] }, { args }).args).toEqual([...args, "-v"]);
  },
);

test("a masked argument follows its flag when another goes, and needs none when it is the only one", () => {
  const stored = { args: ["--token", "first-secret", "--password", "second-secret"] };
  expect(unmaskEntry({ args: ["--password", MASK] }, stored).args).toEqual(["--password", "second-secret"]);
  expect(unmaskEntry({ args: ["--key", MASK] }, { args: ["--token", "first-secret"] }).args).toEqual([
    "--key",
    "first-secret",
  ]);
});

test("a mask is never saved in place of a secret", () => {
  const stored = { url: `https://example.com/mcp?key=${secret}` };
  expect(() => unmaskEntry({ url: `https://example.org/mcp?key=${MASK}` }, stored)).toThrow(
    "Type the whole value again",
  );
});

test("what one person calls a secret is hidden in the log, and not from other people", () => {
  const masker = new Masker();
  const text = "installation personal";
  expect(masker.of("other").mask(text)).toBe(text);
  masker.add("installation");
  masker.of("one").add("personal");
  expect([masker, masker.of("one"), masker.of("other")].map((each) => each.mask(text))).toEqual([
    `${MASK} ${MASK}`,
    `${MASK} ${MASK}`,
    `${MASK} personal`,
  ]);
});

test("the masker hides a secret as written, as JSON and in a URL, and any gateway key", () => {
  const masker = new Masker();
  masker.add('p"ss word.*', "short");
  expect(masker.mask(`p"ss word.* p\\"ss word.* p%22ss%20word.* tyk_${"a".repeat(43)} short`)).toBe(
    `${MASK} ${MASK} ${MASK} ${MASK} short`,
  );
});

test("the masker tells apart secrets that start alike, and finds one inside a false start", () => {
  const masker = new Masker();
  masker.add("token-one", "token-one-longer", "token-two", "aaaaaab");
  expect(masker.mask("token-one-longer token-onetoken-two token-six aaaaaaab")).toBe(
    `${MASK} ${MASK}${MASK} token-six a${MASK}`,
  );
});
