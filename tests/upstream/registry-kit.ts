import { listen } from "../fixtures/oauth-servers.ts";

export const listed = (name: string, fields: object = {}, official: object = {}) => ({
  server: {
    name,
    description: "Keeps notes",
    version: "1.0.0",
    repository: { url: "https://example.com/notes" },
    ...fields,
  },
  _meta: { "io.modelcontextprotocol.registry/official": { status: "active", ...official } },
});

export const npmPackage = (fields: object = {}) => ({
  registryType: "npm",
  identifier: "@example/notes",
  version: "1.0.0",
  transport: { type: "stdio" },
  ...fields,
});

/** A registry under /mcp that gives two servers to a page, and refuses what the specification does not have. */
export async function startRegistry(servers: any[]) {
  const registry = { servers, asked: [] as string[] };
  const { url, close } = await listen((request, response) => {
    registry.asked.push(request.url!);
    const { pathname, searchParams } = new URL(request.url!, "http://registry");
    const json = (status: number, body: object) => response.writeHead(status).end(JSON.stringify(body));
    const name = /^\/mcp\/v0\.1\/servers\/([^/]+)\/versions\/latest$/.exec(pathname)?.[1];
    const one = name && registry.servers.find(({ server }) => server.name === decodeURIComponent(name));
    if (one) return json(200, one);
    if (pathname !== "/mcp/v0.1/servers") return json(404, { error: "Server not found" });
    const { search = "", cursor = "a+b/:0", version, limit, ...unknown } = Object.fromEntries(searchParams);
    if (version !== "latest" || Number(limit) > 100 || Object.keys(unknown).length > 0 || !cursor.startsWith("a+b/:"))
      return json(400, { error: "Bad request" });
    const from = Number(cursor.slice(5));
    const all = registry.servers.filter(({ server }) => server.name.toLowerCase().includes(search.toLowerCase()));
    json(200, {
      servers: all.slice(from, from + 2),
      metadata: { nextCursor: all[from + 2] ? `a+b/:${from + 2}` : null },
    });
  });
  return Object.assign(registry, { url: `${url}/mcp/`, close });
}
