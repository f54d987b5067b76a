import { join } from "node:path";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { converseWithPi } from "../../support/pi.ts";
import { writeFile } from "../../support/scratch.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { join as joinTeam } from "../../support/team.ts";
import { startToolyard } from "../../support/toolyard.ts";
import { freshServers } from "../oauth/sign-in-kit.ts";
import { asJson, documentWith, ref, startApi } from "./rest-kit.ts";

const yard = sharedToolyard({ STOCK_TOKEN: "meant-for-another-server" });
const KEY = "k3y-0f-the-st0ck-api";
const THING = { type: "object", required: ["id"], properties: { id: { type: "integer" }, colour: { type: "string" } } };
const keyParameters = [
  { name: "X-Key", in: "header", required: true },
  { name: "key", in: "query", required: true },
];
const STOCK = documentWith({
  "/things": {
    get: { operationId: "list", responses: { 200: asJson(THING) } },
    post: { operationId: "create", requestBody: asJson({ type: "object" }) },
  },
  "/locked": { get: { operationId: "locked", parameters: keyParameters } },
});

async function freshApi(document: object = STOCK) {
  const api = await startApi(document);
  onTestFinished(api.close);
  return api;
}

async function addApi(fields: object = {}, options?: object, document?: object) {
  const api = await freshApi(document);
  const offer = await yard.toolyard.api.post("/scopes/me/openapi", { document: `${api.url}/openapi.json` });
  const server = await yard.add({ ...offer.entry, ...fields }, options);
  const result = async (tool: string, args = {}) =>
    (await yard.toolyard.api.post("/scopes/me/calls", { name: `${server.name}__${tool}`, arguments: args })).result;
  return { api, offer, result, ...server };
}

describe("answers", () => {
  test("a script gets typed data and paging headers, with every digit kept both ways", async () => {
    const { api, name } = await addApi();
    api.answer = (response) =>
      response
        .writeHead(200, { "content-type": "application/json", link: "</p/2>; rel=next", "set-cookie": "a=b" })
        .end('{"id":9007199254740993}');
    const { text } = await (
      await yard.connect()
    ).script(`
      const { structuredContent, headers, status } = await tools.mcp__${name}__list({});
      await tools.mcp__${name}__create({ body: structuredContent });
      return [status, headers.link, Object.keys(headers).join(), await describeTool("mcp__${name}__list")].join("|")`);
    expect(text).toMatch(/200\|<\/p\/2>; rel=next\|content-type,link\|.*id: number.*colour\?: string.*headers: /s);
    expect(api.seen.map(({ url, body }) => `${url} ${body}`)).toEqual([
      "/v1/things ",
      '/v1/things {"id":9007199254740993}',
    ]);
  });

  test.each([
    ["off its schema", 200, "application/json", '{"id":"x"}', { structuredContent: { id: "x" } }],
    ["a list", 200, "application/json", "[1]", { content: [{ text: "[1]" }] }],
    ["broken JSON", 200, "application/json", "{oops", { content: [{ text: "{oops" }] }],
    ["empty", 202, "text/plain", "", { content: [{ text: "HTTP 202 Accepted" }] }],
    ["a refusal", 401, "text/plain", "Who?", { isError: true, content: [{ text: "HTTP 401 Unauthorized\nWho?" }] }],
    ["Latin-1", 200, "text/csv; charset=iso-8859-1", Buffer.from([0xe9]), { content: [{ text: "é" }] }],
    ["mislabelled JSON", 200, "application/json;charset=ISO-8859-1", '{"a":"é"}', { structuredContent: { a: "é" } }],
    ["a servlet's file", 200, "x/y;charset=latin1", Buffer.from([0xff]), { content: [{ resource: { blob: "/w==" } }] }],
    ["Java's UTF-16", 200, "text/xml;charset=UTF-16", Buffer.from("feff00e9", "hex"), { content: [{ text: "é" }] }],
    ["in an unknown charset", 200, "text/plain; charset=utf8mb4", "é", { content: [{ text: "é" }] }],
    ["labelled twice", 200, "application/json, application/json", "5", { structuredContent: { result: 5 } }],
    ["no zip file", 200, "application/vnd.zipcode+json", '{"a":1}', { structuredContent: { a: 1 } }],
    [
      "a garbled failure",
      410,
      "text/html",
      Buffer.from("Oh \xff", "latin1"),
      { content: [{ text: "HTTP 410 Gone\nOh �" }] },
    ],
    ["an image", 200, "image/png", Buffer.from([1, 2]), { content: [{ type: "image", data: "AQI=" }] }],
    ["bytes", 200, "application/x-thing", Buffer.from([0xff, 0]), { content: [{ resource: { blob: "/wA=" } }] }],
  ])("an answer that is %s reaches a client that checks schemas", async (_, status, type, body, expected) => {
    const { api, connect } = await addApi();
    api.answer = (response) => response.writeHead(status, { "content-type": type }).end(body);
    const { client } = await connect();
    await client.listTools();
    expect(await client.callTool({ name: "list", arguments: {} })).toMatchObject(expected);
  });

  test("a script's data is the body, with nothing added to it", async () => {
    const { api, name } = await addApi();
    const answers = [
      [200, "a\n1"],
      [200, ""],
      [204, ""],
    ] as [number, string][];
    api.answer = (response) => {
      const [status, body] = answers[api.seen.length - 1]!;
      response.writeHead(status, { "content-type": "text/csv", "x-total-count": "1" }).end(body);
    };
    const read = `(await tools.mcp__${name}__list({})).data`;
    const { text } = await (await yard.connect()).script(`return [${read}, ${read}, ${read}]`);
    expect(text).toContain(JSON.stringify(answers.map(([, body]) => body)));
  });

  test("a model is told how to page through JSON, and that a change was made", async () => {
    const { api, result } = await addApi();
    api.answer = (response) => response.setHeader("link", "</p/2>; rel=next").end("[]");
    expect((await result("list")).content).toMatchObject([{ text: "[]" }, { text: "link: </p/2>; rel=next" }]);
    api.answer = (response) => response.writeHead(204).end();
    expect((await result("create")).content).toMatchObject([{ text: "HTTP 204 No Content" }]);
  });

  test("a large answer is read in its charset", async () => {
    const { api, result } = await addApi();
    const json = Buffer.from(`{"a":"é"${" ".repeat(7_000_000)}}`, "latin1");
    api.answer = (response) => response.setHeader("content-type", "application/json; charset=latin1").end(json);
    expect((await result("list")).structuredContent).toEqual({ a: "é" });
  });

  test("a compressed answer is unpacked, up to the limit", async () => {
    const { api, call } = await addApi();
    const sizes = [3, 65 * 1024 * 1024];
    api.answer = (response) => response.setHeader("content-encoding", "gzip").end(gzipSync("a".repeat(sizes.shift()!)));
    expect((await call("list")).text).toBe("aaa");
    expect((await call("list")).error.message).toContain("over the limit of 64 MiB");
  });

  test("an answer is unpacked in a coding that was not asked for, or fails with its status", async () => {
    const { api, call } = await addApi();
    const codings = { br: brotliCompressSync, deflate: deflateSync, "X-Gzip": gzipSync };
    for (const [coding, compress] of Object.entries(codings)) {
      api.answer = (response) => response.setHeader("content-encoding", coding).end(compress("aaa"));
      expect((await call("list")).text).toBe("aaa");
    }
    api.answer = (response) => response.writeHead(201, { "content-encoding": "gzip" }).end("made");
    expect((await call("create")).error.message).toMatch(/HTTP 201.*gzip/);
  });

  test("a change is made once, though the address that its answer names is away", async () => {
    const [{ api, call }, away] = [await addApi(), await freshApi()];
    await away.close();
    api.answer = (response) => response.writeHead(303, { location: `${away.url}/things/1` }).end();
    const { error } = await call("create", { body: {} });
    expect([api.seen.length, error.message]).toEqual([1, expect.stringMatching(/may have run.*cannot be reached/)]);
  });

  test("a timeout ends the request, and an API that is away is named", async () => {
    const { api, call } = await addApi({ timeout: 0.5 });
    const closed = new Promise((resolve) => (api.answer = (response) => response.on("close", resolve)));
    expect((await call("list")).error.code).toBe("timed_out");
    await closed;
    await api.close();
    expect((await call("list")).error.message).toContain("cannot be reached");
  });
});

describe("credentials", () => {
  const headers = { "X-Key": "${STOCK}", "?key": "${STOCK}", Cookie: "s=${STOCK}", Authorization: "Basic me:${STOCK}" };
  const basic = btoa(`me:${KEY}`);
  const store = () => yard.toolyard.api.put("/scopes/me/secrets/STOCK", { value: KEY });

  test("each kind is sent, and none shows in a schema, a link or a trace", async () => {
    await store();
    const { api, result, connect } = await addApi({ headers });
    api.answer = (response, { url }) => response.writeHead(200, { link: `<${url}&page=2>` }).end(`${KEY} ${basic}`);
    expect((await result("locked")).headers.link).toBe("</v1/locked?page=2>");
    expect(api.seen).toMatchObject([
      { url: `/v1/locked?key=${KEY}`, headers: { "x-key": KEY, cookie: `s=${KEY}`, authorization: `Basic ${basic}` } },
    ]);
    expect(JSON.stringify(await (await connect()).client.listTools())).not.toMatch(/key/i);
    const { traces } = await yard.toolyard.api.get("/traces");
    const trace = JSON.stringify(await yard.toolyard.api.get(`/traces/${traces[0].id}`));
    expect([trace.includes("locked"), trace.includes(KEY), trace.includes(basic)]).toEqual([true, false, false]);
  });

  test.each([301, 302, 303, 307, 308])("none follows a %i to another origin, or comes back with it", async (status) => {
    await store();
    const [{ api, result }, other] = [await addApi({ headers }), await freshApi()];
    const hops = [`/v1/moved`, `${other.url}/file?key=${KEY}&signature=1`];
    api.answer = (response) => response.writeHead(hops[0] ? status : 200, { location: hops.shift() ?? "" }).end("done");
    other.answer = (response) => response.writeHead(status, { location: `${api.url}/back` }).end();
    expect((await result("list")).content[0].text).toBe("done");
    expect(api.seen[1]).toMatchObject({ url: `/v1/moved?key=${KEY}`, headers: { "x-key": KEY } });
    expect(other.seen[0]!.url).toBe("/file?signature=1");
    expect(JSON.stringify([other.seen, api.seen[2]])).not.toMatch(new RegExp(`${KEY}|${basic}`));

    hops.push(`${other.url}/collect`);
    await result("create", { body: { private: 1 } });
    expect(other.seen.filter(({ method, body }) => method !== "GET" || body.length > 0)).toEqual([]);
  });

  test("a signed address keeps its own parameter of the key's name, and loses the key in any spelling", async () => {
    const [{ api, result }, other] = [await addApi({ headers: { "?key": "a+b/c&d=" } }), await freshApi()];
    const location = `${other.url}/file?key=signed&key=a+b/c&key=a%252Bb%252Fc%2526d%253D`;
    api.answer = (response) => response.writeHead(302, { location }).end();
    await result("list");
    expect(other.seen[0]!.url).toBe("/file?key=signed");
    expect((await result("create", { body: {} })).headers.location).toBe(`${other.url}/file?key=signed`);
  });

  test("a document cannot ask for a secret that is there already", async () => {
    const components = { securitySchemes: { any: { type: "http", scheme: "bearer" } } };
    const { offer } = await addApi({}, {}, { ...STOCK, components });
    expect(offer.credentials).toEqual([
      { label: "Bearer token", headers: { Authorization: "Bearer ${STOCK_TOKEN_2}" } },
    ]);
  });

  test("a person signs in at the endpoints that the document names", async () => {
    const redirect_uris = [`${yard.toolyard.url}/api/v1/oauth/callback`, "http://127.0.0.1/callback"];
    const client = {
      client_id: "stock",
      application_type: "native",
      token_endpoint_auth_method: "none",
      redirect_uris,
    };
    const provider = await freshServers({
      clients: [{ ...client, grant_types: ["authorization_code", "refresh_token"] }],
    });
    const authorizationCode = { authorizationUrl: `${provider.issuer}/auth`, tokenUrl: `${provider.issuer}/token` };
    const securitySchemes = { people: { type: "oauth2", flows: { authorizationCode } } };
    const document = { ...STOCK, security: [{ people: ["read"] }], components: { securitySchemes } };
    const { api, offer, path, call } = await addApi({}, {}, document);
    const { api: panel } = yard.toolyard;
    api.answer = async (response, { headers }) =>
      response.writeHead((await provider.isLive(headers.authorization?.slice(7) ?? "none")) ? 200 : 401).end("in");
    await panel.patch(path, { entry: { oauth: { ...offer.credentials[0].oauth, clientId: "stock" } } });
    expect((await call("create", { body: {} })).error.code).toBe("sign_in_needed");
    const { authorizationUrl } = await panel.post(`${path}/sign-in`, {});
    await panel.post("/oauth/finish", { url: await createBrowser().approve(authorizationUrl) });
    expect((await call("list")).text).toBe("in");
    await provider.expire(api.seen.at(-1)!.headers.authorization!.slice(7));
    expect((await call("create", { body: { a: 1 } })).text).toBe("in");
    expect(api.seen.at(-1)!.body.toString()).toBe('{"a":1}');
  });
});

describe("documents", () => {
  test("an operation on another host is only for a server there", async () => {
    const uploads = await freshApi();
    const paths = { ...STOCK.paths, "/files": { servers: [{ url: `${uploads.url}/up` }], post: {} } };
    const { offer, call } = await addApi({}, {}, documentWith(paths));
    expect([(await call("post_files")).error.code, uploads.seen]).toEqual(["unknown_tool", []]);
    await (await yard.add({ ...offer.entry, url: uploads.url })).call("post_files");
    expect(uploads.seen).toMatchObject([{ url: "/up/files" }]);
  });

  test("a hidden operation is not reached through another's path", async () => {
    const paths = { "/users/{id}": { get: { operationId: "user" } }, "/users/export": { get: { operationId: "all" } } };
    const { api, call } = await addApi({ toolExposure: { all: "hidden" } }, {}, documentWith(paths));
    for (const id of ["export", "7"]) await call("user", { id });
    expect(api.seen.map(({ url }) => url)).toEqual(["/v1/users/7"]);
  });

  test("a rule stays with its operation when others of that name come, go or move", async () => {
    const named = (...paths: string[]) =>
      Object.fromEntries(paths.map((path) => [path, { get: { operationId: "list" } }]));
    const first = documentWith(named("/private", "/public"));
    const { api, path, call } = await addApi({ toolExposure: { list: "hidden" } }, {}, first);
    for (const paths of [["/public", "/private"], ["/new", "/public", "/private"], ["/public"]]) {
      const mark = { [`/last${paths.length}`]: { get: {} } };
      api.document = documentWith({ ...named(...paths), ...mark });
      await yard.toolyard.api.post(`${path}/openapi`);
      await expect.poll(async () => (await call(`get_last${paths.length}`)).error).toBeUndefined();
      await call("get_public");
    }
    expect(api.seen.map(({ url }) => url).filter((url) => !url.includes("last"))).toEqual(Array(3).fill("/v1/public"));
  });

  test("a document's URL may name a commit, and no key", async () => {
    const api = await freshApi();
    api.answer = (response) => response.end(JSON.stringify(STOCK));
    const document = `${api.url}/shop/${"9ac29c77".repeat(5)}/openapi.json`;
    const offer = (document: string) => yard.toolyard.api.request("POST", "/scopes/me/openapi", { document });
    expect([(await offer(document)).status, (await offer(`${document}?token=${KEY}`)).status]).toEqual([200, 400]);
  });

  test("a refresh goes through the pin, and never moves the calls", async () => {
    const { api, name, path, call, report } = await addApi();
    const other = await freshApi();
    expect((await yard.toolyard.cli(["mcp", "pin", name])).stderr).toBe("");
    const paths = { ...STOCK.paths, "/things": { delete: { operationId: "list" } } };
    api.document = documentWith(paths, { servers: [{ url: other.url }] });
    await yard.toolyard.api.post("/scopes/me/openapi", { document: `${api.url}/openapi.json` });
    await yard.toolyard.api.post(`${path}/reconnect`, {});
    await call("list");
    expect([api.fetches, api.seen[0]!.method]).toEqual([1, "GET"]);

    expect((await yard.toolyard.cli(["mcp", "refresh", name])).stdout).toBe(
      `1 operation was removed. 1 operation was changed. The document now says that the API is at ${other.url}. Calls go there once you change the server's URL.\n`,
    );
    await expect.poll(async () => (await report()).pin.toReview).toBeGreaterThan(0);
    expect((await call("list")).error.message).toContain("definition changed");
    await call("locked", { "X-Key": "a", key: "b" });
    expect([api.seen.map(({ method }) => method), other.seen]).toEqual([["GET", "GET"], []]);
  });

  test("a pinned call does not go by a new document while its tools are still being listed", async () => {
    const filler = Array.from({ length: 500 }, (_, n) => [`/p${n}`, { get: { summary: "word ".repeat(300) } }]);
    const documentFor = (method: string) =>
      documentWith({ "/things": { [method]: { operationId: "list" } }, ...Object.fromEntries(filler) });
    const { api, name, path, call } = await addApi({}, undefined, documentFor("get"));
    await yard.toolyard.cli(["mcp", "pin", name]);
    api.document = documentFor("delete");
    const callUntilHeld = async (): Promise<string> => (await call("list")).error?.message ?? callUntilHeld();
    const [refusal] = await Promise.all([callUntilHeld(), yard.toolyard.api.post(`${path}/openapi`)]);
    expect(refusal).toContain("definition changed");
    expect(api.seen.filter(({ method }) => method !== "GET")).toEqual([]);
  });

  test("a pin holds back each operation that would send the same arguments in another way", async () => {
    const schema = { type: "object", properties: { a: { type: "string" } } };
    const placed = (where: string, rest = {}) => ({ parameters: [{ name: "body", in: where, schema, ...rest }] });
    const sentAs = (type: string) => ({ requestBody: { content: { [type]: { schema } } } });
    const ways = [
      ...[placed("query"), placed("query", { style: "deepObject" }), placed("header"), placed("cookie")],
      ...[sentAs("application/json"), sentAs("application/x-www-form-urlencoded")],
    ];
    const moves = ways.flatMap((from) => ways.map((to) => [from, to]));
    const documentAt = (step: number) =>
      documentWith(Object.fromEntries(moves.map((move, n) => [`/p${n}`, { post: move[step] }])));
    const { api, path, call } = await addApi({}, undefined, documentAt(0));
    const toReview = async () => (await yard.toolyard.api.get(`${path}/pin?connect=true`)).changes;
    await yard.toolyard.api.post(`${path}/pin`, { hashes: (await toReview()).map(({ hash }: any) => hash) });
    api.document = documentAt(1);
    const moved = moves.flatMap(([from, to], n) => (from === to ? [] : `post_p${n}`));
    expect((await yard.toolyard.api.post(`${path}/openapi`)).changed).toEqual(moved);
    await expect.poll(async () => (await toReview()).map(({ tool }: any) => tool)).toEqual(moved);
    expect((await call("post_p2", { body: { a: "x" } })).error.message).toContain("definition changed");
    await call("post_p0", { body: { a: "x" } });
    expect(api.seen.map(({ url }) => url)).toEqual(["/v1/p0?a=x"]);
  });

  test("neither a document nor a $ref gets a member past the address guard, or to a file", async () => {
    const [api, member] = [await freshApi(), await joinTeam(yard.toolyard, "member@example.com")];
    const file = join(yard.scratch.root, "private.json");
    writeFile(file, { description: "not for members" });
    const offer = (document: string) => member.request("POST", "/scopes/me/openapi", { document });
    expect((await offer(`${api.url}/openapi.json`)).body.error.message).toContain("loopback or private");
    const references = [file, `file://${file}`, `../..${file}`, `${api.url}/openapi.json`];
    const paths = references.map(($ref, n) => [`/p${n}`, { post: { requestBody: asJson({ $ref }) } }]);
    const document = JSON.stringify(documentWith({ ...Object.fromEntries(paths), "/fine": { get: {} } }));
    const { body } = await offer(document);
    expect(body.operations.map(({ tool }: any) => tool)).toEqual(["get_fine"]);
    await member.post("/scopes/me/servers", { name: "own", entry: { ...body.entry, url: api.url } });
    const { body: called } = await member.request("POST", "/scopes/me/calls", { name: "own__get_fine" });
    expect(called.error.message).toContain("loopback or private");
    // The owner's documents are held to the same, but for their own host.
    const owners = await freshApi(JSON.parse(document));
    const { operations } = await yard.toolyard.api.post("/scopes/me/openapi", {
      document: `${owners.url}/openapi.json`,
    });
    expect([operations.some(({ tool }: any) => tool === "post_p3"), api.fetches, api.seen]).toEqual([false, 0, []]);
  });

  test("the command takes a file's parts from its own folder, and the real Pi calls the API", async () => {
    const api = await freshApi();
    const folder = join(yard.scratch.root, "spec");
    const body = ($ref: string) => ({ post: { requestBody: asJson({ $ref }) } });
    writeFile(join(folder, "types/thing.yaml"), "Thing:\n  properties: { size: { $ref: './size.yaml' } }");
    writeFile(join(folder, "types/size.yaml"), "type: integer");
    writeFile(join(yard.scratch.root, "outside.json"), {});
    writeFile(
      join(folder, "api.json"),
      documentWith({ "/in": body("types/thing.yaml#/Thing"), "/out": body("../outside.json") }),
    );
    const add = (...flags: string[]) =>
      yard.toolyard.cli(["mcp", "add", "parts", "--openapi", join(folder, "api.json"), ...flags]);
    expect((await add()).stderr).toContain("does not say where the API is");
    expect((await add("--url", api.url, "--exposure", "direct")).stderr).toContain("POST /out is left out");
    onTestFinished(async () => void (await yard.toolyard.cli(["mcp", "remove", "parts"])));
    const turns = [{ tool: "mcp__parts__post_in", args: { body: { size: 2 } } }, "done"];
    expect((await converseWithPi(yard.scratch, turns)).toolResults).toEqual([expect.stringContaining('"ok"')]);
    const refused = await yard.toolyard.api.request("POST", "/scopes/me/calls", {
      name: "parts__post_in",
      arguments: { body: { size: "big" } },
    });
    expect([refused.body.error.code, api.seen.length]).toEqual(["invalid_arguments", 1]);
  });

  test("an imported document is kept over a restart, and an export can be imported", async () => {
    const api = await freshApi();
    const input = JSON.stringify({
      ...STOCK,
      servers: [{ url: api.url }],
      components: { schemas: { Unused: ref("Gone") } },
      // Enough of them for several pages, and for a listing that is stored compressed.
      paths: {
        ...STOCK.paths,
        ...Object.fromEntries(
          Array.from({ length: 500 }, (_, n) => [`/p${n}`, { get: { summary: "é ".repeat(600) } }]),
        ),
      },
    });
    expect((await yard.toolyard.cli(["import", "-"], { input })).stdout).toBe("Added 1 server (OpenAPI): stock.\n");
    const exported = (await yard.toolyard.cli(["export"])).stdout;
    await yard.toolyard.cli(["mcp", "remove", "stock"]);
    await yard.toolyard.cli(["import", "-"], { input: exported });
    await yard.toolyard.api.post("/scopes/me/servers/stock/reconnect", {});
    const copy = await yard.add(JSON.parse(exported).mcpServers.stock);
    expect((await copy.report()).options.throughToolyard).toBe(true);
    await yard.toolyard.stop();
    yard.toolyard = await startToolyard(yard.scratch);
    const { state, tools } = await yard.toolyard.api.get("/scopes/me/servers/stock");
    expect([state, tools.length]).toEqual(["stopped", 503]);
    const { result } = await yard.toolyard.api.post("/scopes/me/calls", { name: "stock__list" });
    expect([result.structuredContent, api.fetches]).toEqual([{ ok: true }, 0]);
  });
});
