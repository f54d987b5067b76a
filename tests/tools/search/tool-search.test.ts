import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { QUERY_MAX_CHARS, ToolSearch } from "../../../server/tools/search/tool-search.ts";
import { namesFound, servers, tool } from "./sample-catalog.ts";

const search = new ToolSearch();
afterAll(() => search.close());
const find = (query, options = {}) => namesFound(search, servers, query, options);

describe("ranking", () => {
  test.each([
    ["an inflection", "deleting files", "delete_file", "exact"],
    ["synonyms", "make a folder", "create_directory", "synonym"],
    ["an abbreviation of a phrase", "PR", "merge_pull_request", "synonym"],
    ["a word written as two", "web hook", "add_webhook", "compound"],
    ["two words written as one", "pullrequest", "merge_pull_request", "exact"],
    ["the start of a word", "datab", "query_database", "prefix"],
    ["swapped letters", "send emial", "send_email", "typo"],
    ["a slip in a synonym", "new foldr", "create_directory", "typo"],
    ["a slip whose stem is another word", "read a fille", "read_file", "typo"],
    ["two slips", "direcktorry", "create_directory", "typo"],
    ["an allowed value", "base64", "read_file", "exact"],
    ["a word without its accents", "resume", "résumé_parse", "exact"],
    ["a path", "read /home/issues/email/webhook.txt", "read_file", "exact"],
    ["Spanish", "bórrame los archivos", "delete_file", "translation"],
    ["a Spanish phrase", "consultar las bases de datos", "query_database", "translation"],
    ["Spanish with a slip", "crea una carpeat", "create_directory", "translation"],
    ["Spanish with English terms", "fusiona el pull request", "merge_pull_request", "translation"],
    ["Chinese", "天气预报", "tq", "exact"],
    ["Chinese for an English tool", "删除文件", "delete_file", "translation"],
    ["English for a Chinese tool", "weather", "tq", "translation"],
    ["Japanese", "レストラン予約", "yoyaku", "exact"],
    ["Korean", "결제 취소", "gyeolje", "exact"],
    ["another ending in Russian", "ПЕРЕВОДЧИК", "perevod", "prefix"],
  ])("understands %s", async (_, query, name, how) => {
    const [hit] = await search.search(servers, query, { limit: 1, explain: true });
    expect(hit.tool.definition.name).toBe(name);
    expect(hit.reasons.map((reason) => reason.how)).toContain(how);
  });

  test("a query without a verb prefers reading, and a plural prefers the list", async () => {
    expect((await find("my github issues")).slice(0, 2)).toEqual(["listIssues", "getIssue"]);
  });

  test("words in a row find their initials", async () => {
    const list = [{ name: "money", tools: [tool("compute_tax"), tool("compute_roi")] }];
    const [hit] = await search.search(list, "compute the return on investment", { limit: 1, explain: true });
    expect(hit.tool.definition.name).toBe("compute_roi");
    expect(hit.reasons).toContainEqual(expect.objectContaining({ how: "initials", word: "investment", term: "roi" }));
    const network = [{ name: "net", tools: [tool("ping"), tool("dns")] }];
    const [{ reasons }] = await search.search(network, "domain name system", { limit: 1, explain: true });
    expect(reasons).toContainEqual(expect.objectContaining({ how: "initials", word: "system", term: "dns" }));
  });

  test("of two like tools, the one whose server is about the query comes first", async () => {
    const list = [
      { name: "a", tools: [tool("export"), tool("water_plant")] },
      { name: "b", tools: [tool("export"), tool("x", "Sums an invoice."), tool("y", "Prints an invoice.")] },
    ];
    const hits = await search.search(list, "export invoice", { limit: 5 });
    expect(hits.slice(0, 2).map((hit) => list.findIndex(({ tools }) => tools.includes(hit.tool)))).toEqual([1, 0]);
  });

  test("a server's description and instructions count, however long", async () => {
    expect(await find("github")).toContain("getIssue");
    expect(await find("payroll")).toContain("send_email");
    const description = `${"Plain filler words. ".repeat(70)} Beekeeping.`;
    expect(await namesFound(search, [{ name: "x", description, tools: [tool("go")] }], "beekeeping")).toEqual(["go"]);
  });

  test.each(["", "  ", "?!", "the of and", "xyzzy", "get the train timetable", "bake a cake", "crear una receta"])(
    "finds nothing for %j",
    async (query) => expect(await find(query)).toEqual([]),
  );

  test("keeps to the limit and to one server", async () => {
    expect(await find("file", { limit: 2 })).toHaveLength(2);
    expect(await find("create", { server: "files" })).not.toContain("createIssue");
    expect((await find("create", { server: "code-host" }))[0]).toBe("createIssue");
    expect(await find("read_file", { server: "world" })).not.toContain("read_file");
    expect(await find("file", { server: "absent" })).toEqual([]);
  });

  test("says which word matched which, and where", async () => {
    const [hit] = await search.search(servers, "folder", { limit: 1, explain: true });
    expect(hit.reasons[0]).toMatchObject({
      how: "synonym",
      word: "folder",
      term: "directory",
      fields: ["name", "summary"],
    });
    expect(await search.search(servers, "folder", { limit: 1 })).toEqual([{ tool: hit.tool, score: hit.score }]);
  });

  test("for any text, a tool is found by its name and the reasons add up to the score", async () => {
    const word = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom("file", "issues", "borra", "天气", "constructor", "__proto__"),
    );
    const text = fc.array(word, { maxLength: 6 }).map((words) => words.join(" "));
    const check = async (name, description, query) => {
      const list = [...servers, { name: "", description, tools: [tool(`zq${name}`, description)] }];
      expect(await namesFound(search, list, `zq${name}`, { limit: 1, explain: true })).toEqual([`zq${name}`]);
      for (const { score, reasons } of await search.search(list, query, { limit: 5, explain: true })) {
        expect(reasons.reduce((sum, { points }) => sum + points, 0)).toBeCloseTo(score, 4);
      }
    };
    await fc.assert(fc.asyncProperty(text, text, text, check));
  });
});

describe("an exact name", () => {
  const wanted = { ...tool("do_it"), scriptName: "mcp__my_shop__do_it_1a2b", gatewayName: "my_shop__do_it_1a2b" };
  const list = [{ name: "my-shop", tools: [tool("shop", "My shop tools."), wanted] }];

  test.each([
    ...["do_it", "doIt", "DO-IT", "do it", "my-shop/do_it", "my_shop.doIt", "mcp__my_shop__do_it"],
    ...[wanted.scriptName, wanted.gatewayName, `tools.${wanted.scriptName}()`, `mcp__yard__${wanted.gatewayName}`],
  ])("comes first as %s", async (query) => expect((await namesFound(search, list, query))[0]).toBe("do_it"));

  test("to the letter beats a loose spelling", async () => {
    const twins = [{ name: "s", tools: [tool("read_file", "Read a file."), tool("readFile")] }];
    expect(await namesFound(search, twins, "readFile")).toEqual(["readFile", "read_file"]);
  });
});

describe("indexing", () => {
  const manyTools = (count, onRead = () => {}) =>
    Array.from({ length: count }, (_, at) => ({
      get definition() {
        onRead();
        return tool(`job_${at}`, `Handles batch number ${at} of the nightly run.`).definition;
      },
    }));

  test("reads only the server that changed, and keeps lists apart", async () => {
    let reads = 0;
    const kept = { name: "kept", tools: manyTools(3, () => reads++) };
    const before = [kept, { name: "zoo", tools: [tool("feed", "Feed the penguins.")] }];
    expect(await namesFound(search, before, "penguins")).toEqual(["feed"]);
    reads = 0;
    const after = [kept, { name: "zoo", tools: [tool("feed", "Feed the otters.")] }];
    expect(await namesFound(search, after, "otters")).toEqual(["feed"]);
    expect(await namesFound(search, after, "penguins")).toEqual([]);
    expect(await namesFound(search, before, "otters")).toEqual([]);
    expect(reads).toBe(0);
  });

  test("a huge server does not hold up a search of a small one", async () => {
    const huge = [{ name: "huge", tools: manyTools(10_000) }];
    const finished = [];
    search.prepare(huge);
    await Promise.all([
      namesFound(search, huge, "batch 9999", { limit: 1 }).then((names) => finished.push(...names)),
      namesFound(search, [{ name: "small", tools: [tool("ping")] }], "ping").then((names) => finished.push(...names)),
    ]);
    expect(finished).toEqual(["ping", "job_9999"]);
  });

  test("bounds a query, a description and a schema that contains itself", async () => {
    const endless = { type: "object", properties: {} };
    endless.properties.child = endless;
    const list = [{ name: "s", tools: [tool("deep", `Otters. ${"word ".repeat(1e6)} penguins`, { endless })] }];
    expect(await namesFound(search, list, "otters")).toEqual(["deep"]);
    expect(await namesFound(search, list, "penguins")).toEqual([]);
    expect(await namesFound(search, list, `${"-".repeat(QUERY_MAX_CHARS)} otters`)).toEqual([]);
  });

  test("closing cancels a search that waits for its index", async () => {
    const closing = new ToolSearch();
    const waiting = closing.search(servers, "file", { limit: 1 });
    closing.close();
    await expect(waiting).rejects.toMatchObject({ code: "cancelled" });
  });
});

test("a web page is what a URL leads to", async () => {
  const tools = [
    ["open_devtools", "Open the developer tools for the current page"],
    ["browser_navigate", "Navigate to a URL"],
    ["close_page", "Close the page"],
    ["screenshot", "Take a screenshot of the page"],
  ].map(([name, description]) => ({ definition: { name, description, inputSchema: {} } }));
  const [best] = await search.search([...servers, { name: "browser", tools }], "open a web page", { limit: 1 });
  expect(best.tool.definition.name).toBe("browser_navigate");
});
