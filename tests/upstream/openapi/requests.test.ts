import { Ajv2020 } from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson } from "../../../server/domain/json.ts";
import { fitToSchema } from "../../../server/tools/catalog/schema-fit.ts";
import { toolsOn } from "../../../server/upstream/openapi/api.ts";
import { describeApi } from "../../../server/upstream/openapi/describe-api.ts";
import { lookalikesOf } from "../../../server/upstream/openapi/lookalikes.ts";
import { parseDocument } from "../../../server/upstream/openapi/parse-document.ts";
import { requestFor } from "../../../server/upstream/openapi/request.ts";
import { asJson, documentWith, ref } from "./rest-kit.ts";

async function read(document: object | string, part?: object) {
  const warnings: string[] = [];
  const text = typeof document === "string" ? document : JSON.stringify(document);
  const loadPart = async () => JSON.stringify(part);
  const api = describeApi(await parseDocument(text, undefined, loadPart, (it) => warnings.push(it)), warnings);
  const tools = Object.fromEntries(api.pages.flatMap(toolsOn).map((tool) => [tool.name, tool]));
  const request = (args: any, name = "it") => {
    const operation = api.operations.find(({ tool }) => tool === name)!;
    return requestFor(operation, new URL("https://a.test/v1/"), args, lookalikesOf(operation, api.operations));
  };
  return { ...api, tools, request, sent: (args: any) => request(args).url.href.replace("https://a.test/v1", "") };
}
const one = (operation: object, path = "/things", rest = {}, method = "post") =>
  read(documentWith({ [path]: { [method]: { operationId: "it", ...operation } } }, rest));
const withBody = (type: string, media: object) => one({ requestBody: { content: { [type]: media } } });

describe("parameters", () => {
  const [list, record] = [["a b", "c,d"], { r: 1, "g&": "x=y" }];
  test.each([
    [{}, list, "c=a%20b&c=c%2Cd"],
    [{ explode: false }, list, "c=a%20b,c%2Cd"],
    [{}, record, "r=1&g%26=x%3Dy"],
    [{ explode: false }, record, "c=r,1,g%26,x%3Dy"],
    [{ style: "pipeDelimited" }, list, "c=a%20b|c%2Cd"],
    [{ style: "spaceDelimited" }, ["a", "b"], "c=a%20b"],
    [{ style: "pipeDelimited", explode: true }, ["a", "b"], "c=a&c=b"],
    [{ style: "deepObject" }, { at: { gt: 1 }, in: ["x"] }, "c%5Bat%5D%5Bgt%5D=1&c%5Bin%5D%5B0%5D=x"],
    [{ content: { "application/json": {} } }, { a: 1 }, "c=%7B%22a%22%3A1%7D"],
    [{}, false, "c=false"],
    [{}, "", "c="],
    [{}, parseJson("12345678901234567891"), "c=12345678901234567891"],
  ])("in a query: %j with %j", async (style, c, query) => {
    const api = await one({ parameters: [{ name: "c", in: "query", ...style }] });
    expect(api.sent({ c })).toBe(`/things?${query}`);
  });

  test.each([
    [{}, list, "a%20b,c%2Cd"],
    [{ explode: true }, record, "r=1,g%26=x%3Dy"],
    [{ style: "label", explode: true }, ["a", "b"], ".a.b"],
    [{ style: "matrix" }, 5, ";c=5"],
    [{ style: "matrix", explode: true }, ["a", "b"], ";c=a;c=b"],
    [{}, "..a/x?y#z", "..a%2Fx%3Fy%23z"],
  ])("in a path: %j with %j", async (style, c, segment) => {
    const api = await one({ parameters: [{ name: "c", in: "path", ...style }] }, "/things/{c}/parts");
    expect(api.sent({ c })).toBe(`/things/${segment}/parts`);
  });

  test("any argument stays inside its path segment, or is refused", async () => {
    const api = await one({}, "/things/{c}/parts");
    for (const c of ["..", ".", "../x", "a/../../x", "", [], null])
      expect(() => api.sent({ c })).toThrow(/part of the path/);
    const unit = fc.constantFrom(".", "/", "\\", "%2e", "%", "?", "#", "\t", "\n", " ", "a", "{c}", "é", "$&");
    const staysInside = fc.property(fc.string({ unit, minLength: 1 }), (c) => {
      fc.pre(c !== "." && !c.split(/[/\\]/).includes(".."));
      const { pathname, search, hash } = api.request({ c }).url;
      expect([...pathname.split("/").map(decodeURIComponent), search + hash]).toEqual([
        "",
        "v1",
        "things",
        c,
        "parts",
        "",
      ]);
    });
    await fc.assert(staysInside, { seed: 21, numRuns: 2000 });
  });

  test("an argument may hold a slash or a dot, unless it spells another operation's words", async () => {
    const others = ["/t/all/", "/t/{id}/keys", "/t/{id}:undo", "/t/{name}/{version}", "/t/{id}.{format}"];
    const paths = Object.fromEntries(others.map((path) => [path, { get: {} }]));
    const { sent } = await read(
      documentWith({ ...paths, "/t/new": { post: {} }, "/t/{id}": { get: { operationId: "it" } } }),
    );
    for (const id of ["all", "ALL", "./all/", "7/keys", "7:undo"])
      expect(() => sent({ id })).toThrow("another operation");
    // That operation may be hidden, so the refusal tells only what the caller wrote.
    expect(() => sent({ id: "7/keys" })).not.toThrow(/get_t_id_keys|\{id\}\/keys/);
    for (const id of ["new", "allow", "keys", "@scope/name", "a.txt"])
      expect(sent({ id })).toBe(`/t/${encodeURIComponent(id)}`);
  });

  test("those of the path item count, and one name may be in several places", async () => {
    const parameters = [
      { name: "id", in: "query" },
      { name: "limit", in: "query", schema: { type: "string" } },
      { name: "id", in: "path", required: true },
    ];
    const own = [
      { name: "limit", in: "query", schema: { type: "integer" } },
      { name: "body", in: "header" },
      { name: "id", in: "cookie" },
    ];
    const post = { operationId: "it", parameters: own, requestBody: asJson({}) };
    const api = await read(documentWith({ "/things/{id}": { parameters, post } }));
    expect(api.tools.it.inputSchema.properties.limit).toEqual({ type: "integer" });
    const request = api.request({ id: 1, query_id: 2, cookie_id: "3; x=y", header_body: "a b", body: null });
    expect(request.url.href).toBe("https://a.test/v1/things/1?id=2");
    expect(request.headers).toMatchObject({ body: "a b", cookie: "id=3%3B%20x%3Dy" });
    expect(request.body!.bytes.toString()).toBe("null");
    expect(() => api.request({ id: 1, header_body: "a\r\nx: y" })).toThrow("one line");
    expect(() => api.request({ id: 1, dry_run: true })).toThrow('There is no argument "dry_run"');
  });
});

describe("bodies", () => {
  test("a form nests its fields in brackets, unless the document says how", async () => {
    const properties = { card: {}, tags: {}, ids: {}, meta: {} };
    const encoding = { ids: { explode: false }, meta: { contentType: "application/json" } };
    const api = await withBody("application/x-www-form-urlencoded", { schema: { properties }, encoding });
    const body = { card: { at: { zip: "0 1" } }, tags: ["a", "b"], ids: [1, 2], meta: { a: 1 } };
    expect(decodeURIComponent(api.request({ body }).body!.bytes.toString())).toBe(
      'card[at][zip]=0 1&tags=a&tags=b&ids=1,2&meta={"a":1}',
    );
  });

  test("multipart carries files byte for byte, and text with its own line ends", async () => {
    const files = { type: "array", items: { type: "string", format: "binary" } };
    const api = await withBody("multipart/form-data", { schema: { properties: { files, note: {}, meta: {} } } });
    const photo = { base64: "AP8NCg==", filename: 'a"\r\n.png', mimeType: "image/png" };
    const { bytes, mediaType } = api.request({
      body: { files: [photo, { text: "é" }], note: "a\nb", meta: { a: 1 } },
    }).body!;
    const form = await new Response(bytes as any, { headers: { "content-type": mediaType } }).formData();
    const [first, second] = form.getAll("files") as File[];
    expect([[...(await first!.bytes())], first!.type, await second!.text()]).toEqual([
      [0, 255, 13, 10],
      "image/png",
      "é",
    ]);
    expect([form.get("note"), form.get("meta")]).toEqual(["a\nb", '{"a":1}']);
    expect(() => api.request({ body: { files: [{ base64: "data:x;base64,AA" }] } })).toThrow("not valid");
  });

  test("a part keeps its folder, and the media type that the document gives it", async () => {
    const properties = { file: { type: "string", format: "binary" }, feed: {}, meta: {} };
    const encoding = { feed: { contentType: "application/xml" }, meta: { contentType: "application/ld+json" } };
    const { request } = await withBody("multipart/form-data", { schema: { properties }, encoding });
    const { body } = request({ body: { file: { text: "x", filename: "lib/a.js" }, feed: "<a/>", meta: {} } });
    expect(String(body!.bytes)).toMatch(/filename="lib\/a.js".*application\/xml\s+<a\/>.*application\/ld\+json\s+{}/s);
  });

  test("a file is a file also in one of a form's choices, or under a name of the caller's", async () => {
    const file = { type: "string", format: "binary" };
    const choices = ["photo", "url"].map((name) => ({
      required: [name],
      properties: { [name]: name === "photo" ? file : { type: "string" } },
    }));
    for (const schema of [{ oneOf: choices }, { additionalProperties: file }]) {
      const { tools, request } = await withBody("multipart/form-data", { schema });
      const args = { body: { photo: { text: "pixels" } } };
      expect(fitToSchema(tools.it.inputSchema, args, { strict: false })).toEqual({ value: args });
      expect(String(request(args).body!.bytes)).toMatch(/filename="photo".*\npixels\r/s);
    }
  });

  test("Swagger 2.0 in YAML keeps its lists, forms and host", async () => {
    const api = await read(`\uFEFFswagger: 2.0\r
info: { title: Old, version: 1.0 }
host: old.test
basePath: /api
schemes: [http, https]
paths:
  /things:
    post:
      operationId: it
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - { name: c, in: query, type: array, items: { type: string, enum: [1, on] } }
        - { name: note, in: formData, type: string }
    get:
      parameters: [{ name: lost }]
`);
    expect([api.serverUrl, api.sent({ c: ["1", "on"] })]).toEqual(["https://old.test/api", "/things?c=1,on"]);
    for (const schemes of [undefined, []])
      expect((await read({ swagger: "2.0", host: "old.test", schemes })).serverUrl).toBe("https://old.test");
    expect(api.tools.it.inputSchema.properties.c.items).toEqual({ type: "string" });
    expect(api.request({ body: { note: "x" } }).body!.bytes.toString()).toBe("note=x");
    expect(api.warnings).toEqual(["GET /things is left out: one of its parameters has no name or no place."]);
  });
});

describe("Swagger 2.0", () => {
  const list = (name: string, where: string, rest = {}) => ({ name, in: where, type: "array", items: {}, ...rest });
  const body = { name: "thing", in: "body", schema: { type: "object" } };
  const swagger = (post: object, part?: object) =>
    read({ swagger: "2.0", paths: { "/things": { post: { operationId: "it", ...post } } } }, part);

  test("a list in a form has commas, unless it names another way", async () => {
    const parameters = [list("a", "formData"), list("b", "formData", { collectionFormat: "pipes" })];
    const bodyAs = async (type: string) =>
      String((await swagger({ parameters, consumes: [type] })).request({ body: { a: [1, 2], b: [3, 4] } }).body!.bytes);
    expect(await bodyAs("application/x-www-form-urlencoded")).toBe("a=1,2&b=3|4");
    expect(await bodyAs("multipart/form-data")).toMatch(/\n1,2\r.*\n3\|4\r/s);
  });

  test.each([
    ["tsv", "\t"],
    ["ssv", " "],
    ["pipes", "|"],
  ])("a list in %s keeps its separator in every place", async (collectionFormat, separator) => {
    const places = ["path", "query", "header", "formData"];
    const parameters = places.map((where) => list(where, where, { collectionFormat }));
    for (const type of ["application/x-www-form-urlencoded", "multipart/form-data"]) {
      const post = { operationId: "it", parameters, consumes: [type] };
      const { request } = await read({ swagger: "2.0", paths: { "/{path}": { post } } });
      const { url, headers, body } = request({
        path: [1, 2],
        query: [3, 4],
        header: [5, 6],
        body: { formData: [7, 8] },
      });
      expect(decodeURIComponent(url.pathname + url.search)).toBe(`/v1/1${separator}2?query=3${separator}4`);
      expect(headers.header).toBe(`5${separator}6`);
      expect(decodeURIComponent(String(body!.bytes))).toContain(`7${separator}8`);
    }
  });

  test("an empty list of media types does not lose the body", async () => {
    const { request } = await swagger({ parameters: [body], consumes: [] });
    expect(request({ body: {} }).body!.mediaType).toBe("application/json");
  });

  test("parameters and paths from another file mean the same", async () => {
    const parameters = [list("ids", "query"), body];
    const part = { parameters, path: { post: { operationId: "it", parameters } } };
    const from = (pointer: string) => ({ $ref: `https://a.test/part.json#/${pointer}` });
    for (const { request } of [
      await swagger({ parameters: [from("parameters/0"), from("parameters/1")] }, part),
      await read({ swagger: "2.0", paths: { "/things": from("path") } }, part),
    ])
      expect(request({ ids: [1, 2], body: {} })).toMatchObject({ url: { search: "?ids=1,2" }, body: {} });
  });
});

describe("schemas", () => {
  const accepts = (schema: object, value: unknown) => new Ajv2020({ strict: false }).validate(schema, value);

  test("circles end, also through allOf, and an example's $id or $ref is only an example", async () => {
    const example = { $id: "https://a.test/x", $ref: "other.json" };
    const schemas = {
      Pet: { oneOf: [ref("Cat")], discriminator: { propertyName: "kind" }, properties: { name: { type: "string" } } },
      Cat: {
        allOf: [ref("Pet"), { example, properties: { mother: { allOf: [ref("Cat"), { required: ["name"] }] } } }],
      },
      Loop: { allOf: [ref("Loop")] },
    };
    const schema = { properties: { pet: ref("Pet"), loop: ref("Loop") } };
    const api = await one({ requestBody: asJson(schema), responses: { 200: asJson(ref("Cat")) } }, "/p", {
      components: { schemas },
    });
    const { inputSchema, outputSchema } = api.tools.it;
    expect(api.warnings).toEqual([]);
    expect(accepts(inputSchema, { body: { loop: 1, pet: { mother: { name: "a", mother: { name: "b" } } } } })).toBe(
      true,
    );
    expect(accepts(inputSchema, { body: { pet: { mother: { name: "a", mother: { name: 1 } } } } })).toBe(false);
    expect(Object.keys(outputSchema.properties)).toEqual(["name", "mother"]);
  });

  test("a readOnly field is not asked for, wherever it is required", async () => {
    const schemas = {
      Id: { type: "string", readOnly: true },
      Base: {
        properties: { id: ref("Id"), size: { type: "integer", nullable: true, minimum: 0, exclusiveMinimum: true } },
      },
    };
    const schema = { allOf: [ref("Base"), { required: ["id", "size"] }] };
    const { tools } = await one({ requestBody: asJson(schema) }, "/p", { components: { schemas } });
    expect(tools.it.inputSchema.properties.body).toEqual({
      properties: { size: { type: ["integer", "null"], exclusiveMinimum: 0 } },
      required: ["size"],
    });
  });

  test("where every type leads to all the others, a tool still stays small and refuses nothing valid", async () => {
    const next = (index: number) => [1, 2, 3].map((step) => [`to${step}`, ref(`T${(index * 3 + step) % 2000}`)]);
    const types = Array.from({ length: 2000 }, (_, i) => [
      `T${i}`,
      { type: "object", properties: Object.fromEntries(next(i)) },
    ]);
    const components = { schemas: Object.fromEntries(types) };
    const { tools } = await one({ requestBody: asJson(ref("T0")) }, "/p", { components });
    expect(JSON.stringify(tools.it).length).toBeLessThan(32_000);
    const body = Array.from({ length: 12 }).reduce((to3) => ({ to3 }), {});
    expect(accepts(tools.it.inputSchema, { body })).toBe(true);
  });
});

describe("documents as people write them", () => {
  const query = (name: string, schema: object, required = true) => ({ name, in: "query", required, schema });

  test("a required parameter that is left out is sent with its default", async () => {
    const parameters = [
      { name: "v", in: "path", schema: { default: "2" } },
      query("api-version", { type: "string", default: "2024-01" }),
      query("limit", { default: 5 }, false),
      { name: "", in: "header" },
    ];
    const { sent } = await one({ parameters }, "/{v}/things");
    expect([sent({}), sent({ "api-version": "x" })]).toEqual([
      "/2/things?api-version=2024-01",
      "/2/things?api-version=x",
    ]);
  });

  test("a default or bound that lost digits is neither shown nor sent", async () => {
    const { tools, sent } = await read(`openapi: 3.0.0
paths:
  /things:
    get:
      operationId: it
      parameters:
        - { name: id, in: query, required: true, schema: { type: integer, default: 9007199254740993, minimum: 1, maximum: 9223372036854775807, enum: [9007199254740993] } }
        - { name: ids, in: query, schema: { type: array, default: [9007199254740993] } }
        - { name: v, in: query, required: true, schema: { type: string, default: 1.10 } }`);
    expect([tools.it.inputSchema.properties, sent({})]).toEqual([
      { id: { type: "integer", minimum: 1 }, ids: { type: "array" }, v: { type: "string" } },
      "/things",
    ]);
  });

  test.each(["patch", "put", "post", "delete"])("null in a %s reaches the API", async (method) => {
    const schemas = { Owner: { type: "object", properties: { name: { type: "string" } } } };
    const labels = { type: "object", additionalProperties: { type: "string" } };
    const properties = { due: { type: "string", enum: ["soon"] }, owner: ref("Owner"), second: ref("Owner"), labels };
    const media = { schema: { properties } };
    const content = { "application/json-patch+json": media, "application/merge-patch+json": media };
    const api = await one({ requestBody: { content } }, "/p", { components: { schemas } }, method);
    const args = { body: { due: null, owner: null, second: { name: null }, labels: { a: null } } };
    expect(fitToSchema(api.tools.it.inputSchema, args, { strict: false })).toEqual({ value: args });
    expect(api.request(args).body!.mediaType).toBe("application/merge-patch+json");
  });

  test("a field that the schema leaves out is not made to fit the type of the others", async () => {
    const additionalProperties = { type: "string" };
    for (const own of [{ properties: { id: { readOnly: true } } }, { patternProperties: { "^id": {} } }]) {
      const { tools } = await withBody("application/json", { schema: { ...own, additionalProperties } });
      const args = { body: { id: 7 } };
      expect(fitToSchema(tools.it.inputSchema, args, { strict: false })).toEqual({ value: args });
    }
  });

  test.each([
    ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", { type: "string", format: "binary" }],
    ["image/png", { type: "string", contentMediaType: "image/png" }],
  ])("a body of %s is a file, which is sent whole or not at all", async (type, schema) => {
    const { request } = await withBody(type, { schema });
    expect([...request({ body: { base64: "AP8=\n" } }).body!.bytes]).toEqual([0, 255]);
    expect(() => request({ body: { base64: "AP8=AP8=" } })).toThrow("not valid");
  });

  test("a path may list its query parameters", async () => {
    const { sent } = await one({ parameters: [query("page", {})] }, "/things{?page,size}");
    expect(sent({ page: 2 })).toBe("/things?page=2");
  });

  test("an optional file is still a file, and a form always takes fields", async () => {
    const orNull = (schema: object) => ({ anyOf: [schema, { type: "null" }] });
    const file = { type: "string", format: "binary" };
    const properties = { old: { type: "file" }, cover: orNull(file), pages: orNull({ type: "array", items: file }) };
    const api = await withBody("multipart/form-data", { schema: { properties } });
    expect(api.tools.it.inputSchema.properties.body.properties).toMatchObject({
      old: { properties: { base64: {} } },
      cover: { properties: { base64: {} } },
      pages: { items: { properties: { base64: {} } } },
    });
    expect(api.request({ body: { cover: { text: "x" } } }).body!.bytes.toString()).toContain('filename="cover"');
    const form = await withBody("application/x-www-form-urlencoded", { schema: { type: "string" } });
    expect(form.tools.it.inputSchema.properties.body).toEqual({ type: "object" });
  });

  test("the type of a failure is not given as that of the answer", async () => {
    const failure = asJson({ properties: { message: {} } });
    const api = await one({ responses: { 200: { content: { "application/pdf": {} } }, default: failure } });
    expect([api.tools.it.outputSchema, api.request({}).headers.accept]).toEqual([undefined, "*/*"]);
    expect((await one({ responses: { default: failure } })).tools.it.outputSchema).toBeDefined();
  });

  test("each parameter that only a credential may fill has a credential on offer", async () => {
    const components = { securitySchemes: { key: { type: "apiKey", in: "query", name: "key" } } };
    const parameters = [query("key", {}), { name: "Authorization", in: "header", required: true }];
    const { credentials } = await one({ parameters }, "/p", { components, security: [{}] });
    expect(credentials.map(({ headers }) => headers)).toEqual([
      { "?key": "${STOCK_KEY}" },
      { Authorization: "${STOCK_KEY}" },
    ]);
  });

  test("an empty server URL is the root, and not the document's own address", async () => {
    expect((await one({}, "/p", { servers: [{ url: "" }] })).serverUrl).toBe("/");
  });
});

describe("documents", () => {
  test("operations are named and marked, and a bad one spoils no other", async () => {
    const api = await read(
      documentWith(
        {
          "/things/{id}": { get: {}, head: { operationId: "things/peek" }, delete: { operationId: "things/peek" } },
          "/bad": {
            post: { requestBody: asJson(ref("Missing")) },
            get: { responses: { 200: asJson(ref("Missing")) } },
          },
          "/far": { servers: [{ url: "https://other.test" }], get: {} },
          "/near": { servers: [{ url: "https://eu.a.test/v2" }], get: {} },
        },
        { servers: [{ url: "https://{region}.a.test/v1", variables: { region: { default: "eu" } } }] },
      ),
    );
    expect(Object.values(api.tools).map(({ name, annotations }: any) => [name, annotations])).toEqual([
      ["get_things_id", { readOnlyHint: true }],
      ["things_peek", { readOnlyHint: true }],
      ["delete_things_id", { readOnlyHint: false, destructiveHint: true }],
      ["get_bad", { readOnlyHint: true }],
      ["get_far", { readOnlyHint: true }],
      ["get_near", { readOnlyHint: true }],
    ]);
    expect(api.warnings).toEqual([
      "POST /bad is left out: it refers to #/components/schemas/Missing, which the document does not hold.",
      "The document puts 1 operation on other.test, which takes a server with its base URL there.",
    ]);
    expect([api.serverUrl, api.request({}, "get_near").url.href]).toEqual([
      "https://eu.a.test/v1",
      "https://a.test/v2/near",
    ]);
    // A pin must notice an operation that moves.
    expect(api.tools.get_near.description).toBe("GET /v2/near");
  });

  test("a new operation changes no other's name or definition", async () => {
    const post = (name: string) => {
      const inner = { allOf: [{ type: "object" }, { required: [name] }] };
      return { post: { requestBody: asJson({ properties: { inner } }) } };
    };
    const [first, last] = [{ "/товары": post("a") }, { "/заказы": post("b") }];
    const before = await read(documentWith({ ...first, ...last }));
    const after = await read(documentWith({ ...first, "/new": post("c"), ...last }));
    expect(after.tools).toMatchObject(before.tools);
  });

  const bomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join("\n");
  test.each([
    ["<!doctype html>", "a web page"],
    ['{"mcpServers":{}}', "no OpenAPI document"],
    ['{"openapi": "3.0.0", ', "neither JSON nor YAML"],
    ["swagger: '1.2'", "This is version 1.2"],
    [`openapi: 3.0.0\na0: &a0 [x]\n${bomb}`, "2 million values"],
  ])("%# is refused with its cause", (text, cause) => expect(read(text)).rejects.toThrow(cause));
});
