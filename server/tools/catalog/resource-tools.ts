import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { type Exposure, readExposure } from "../../domain/exposure.ts";
import { type JsonObject, listOf, textResult, type ToolResult } from "../../domain/tools.ts";
import { allPages } from "../../upstream/listing.ts";
import { type OwnTool, withoutRelay } from "./call-origin.ts";
import { Catalog } from "./catalog.ts";
import { sharesExtras, type ViewedServer } from "./scope-view.ts";
import { resourceBlocks, type ServerExtras } from "./server-extras.ts";

export const READ_RESOURCE = "read_mcp_resource";
export const RESOURCE_TOOL_NAMES = ["list_mcp_resources", "list_mcp_resource_templates", READ_RESOURCE] as const;
const WIDEST_FIRST: Exposure[] = ["direct", "codemode", "deferred"];

type List = (server: ViewedServer, params: JsonObject) => Promise<JsonObject>;

const annotations = { readOnlyHint: true };
const listSchema = { type: "object", properties: { server: { type: "string" }, cursor: { type: "string" } } };
const readSchema = {
  type: "object",
  properties: { server: { type: "string" }, uri: { type: "string" } },
  required: ["server", "uri"],
};
const structured = ({ structuredContent }: ToolResult): unknown => structuredContent;

/** The three resource tools, with Pi's names and shapes. They are as exposed as the most exposed server that has resources. */
export function resourceTools(extras: ServerExtras, viewed: readonly ViewedServer[]): OwnTool[] {
  const servers = viewed.filter((server) => sharesExtras(server) && server.connection.listing?.capabilities.resources);
  const exposure = WIDEST_FIRST.find((wanted) =>
    servers.some(({ reached }) => readExposure(reached.narrowing?.exposure ?? reached.entry.exposure) === wanted),
  );
  if (!exposure) return [];
  const listTool = (name: string, what: string, method: string, field: string, key: string): OwnTool => ({
    definition: {
      name,
      description: `List the ${what} of one MCP server, a page at a time, or of all of them.`,
      inputSchema: listSchema,
      annotations,
    },
    exposure,
    inScripts: {
      type: `{ ${field}: { server: string; ${key}: string; name: string }[]; nextCursor?: string }`,
      value: structured,
    },
    async run(args, origin) {
      const list: List = (server, params) => extras.request(withoutRelay(origin), server, method, params);
      const page =
        args.server === undefined
          ? await listAll(servers, list, field, key)
          : await listPage(servers, list, field, args);
      return { ...textResult(JSON.stringify(page)), structuredContent: page };
    },
  });
  const readTool: OwnTool = {
    definition: {
      name: READ_RESOURCE,
      description: "Read a resource of an MCP server by its URI.",
      inputSchema: readSchema,
      annotations,
    },
    exposure,
    inScripts: {
      type: "{ server: string; uri: string; contents: { mimeType?: string; text?: string; blob?: string }[] }",
      value: structured,
    },
    async run({ server: spelling, uri }, origin, trace) {
      const server = pick(servers, spelling);
      const { contents = [] } = await extras.request(withoutRelay(origin), server, "resources/read", { uri }, trace);
      const content = resourceBlocks({ contents });
      return { content, ...(origin.script && { structuredContent: { server: server.reached.name, uri, contents } }) };
    },
  };
  return [
    listTool(RESOURCE_TOOL_NAMES[0], "resources", "resources/list", "resources", "uri"),
    listTool(
      RESOURCE_TOOL_NAMES[1],
      "resource URI templates",
      "resources/templates/list",
      "resourceTemplates",
      "uriTemplate",
    ),
    readTool,
  ];
}

function pick(servers: readonly ViewedServer[], spelling: unknown): ViewedServer {
  const name = new Catalog(servers.map(({ visible }) => ({ ...visible, tools: [] }))).findServer(
    String(spelling),
  )?.name;
  const server = servers.find(({ reached }) => reached.name === name);
  if (server) return server;
  throw new ToolyardError(
    "invalid_arguments",
    `"server" must be one that has resources: ${servers.map(({ reached }) => reached.name).join(", ")}.`,
  );
}

/** Pages for MCP Apps and icons are for a screen, and would only cost a model context. */
function forModel({ reached }: ViewedServer, items: unknown): JsonObject[] {
  return (listOf(items) as JsonObject[])
    .filter(
      ({ uri, uriTemplate, mimeType }) =>
        !String(uri ?? uriTemplate).startsWith("ui://") && !String(mimeType).includes("profile=mcp-app"),
    )
    .map(({ icons, _meta, ...item }) => ({ ...item, server: reached.name }));
}

async function listPage(
  servers: readonly ViewedServer[],
  list: List,
  field: string,
  args: JsonObject,
): Promise<JsonObject> {
  const server = pick(servers, args.server);
  const page = await list(server, { cursor: args.cursor });
  return { server: server.reached.name, [field]: forModel(server, page[field]), nextCursor: page.nextCursor };
}

async function listAll(servers: readonly ViewedServer[], list: List, field: string, key: string): Promise<JsonObject> {
  const errors: { server: string; error: string }[] = [];
  const lists = await Promise.all(
    servers.map((server) =>
      allPages((params) => list(server, params), field, key).then(
        ({ items }) => forModel(server, items),
        (error: unknown) => (errors.push({ server: server.reached.name, error: messageOf(error) }), []),
      ),
    ),
  );
  return { [field]: lists.flat(), ...(errors.length > 0 && { errors }) };
}
