// The command that the runner starts for a client scenario. It adds the runner's mock server to a running Toolyard
// and uses it as an agent would, so that all the mock sees comes from Toolyard.
import { connectClient } from "../support/mcp-client.ts";
import { apiClient } from "../support/toolyard.ts";

const { YARD_URL = "", YARD_KEY = "", MCP_CONFORMANCE_PROTOCOL_VERSION, MCP_CONFORMANCE_CONTEXT } = process.env;
const modern = MCP_CONFORMANCE_PROTOCOL_VERSION === "2026-07-28";
const api = apiClient(YARD_URL, YARD_KEY);
const name = `mock${process.pid}`;

await api.post("/scopes/me/servers", {
  name,
  entry: { url: process.argv.at(-1), ...(modern && { protocol: "2026-07-28" }) },
});
const { client, close } = await connectClient(`${YARD_URL}/mcp/servers/${name}`, YARD_KEY, {
  capabilities: { elicitation: { form: {} } },
});
// An empty answer: filling in the form's defaults is left to Toolyard.
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));

const { tools } = await client.listTools();
const samples: Record<string, unknown> = { string: "text", number: 2, integer: 2, boolean: true };
const everyTool = tools.map(({ name, inputSchema: { properties = {} } }) => ({
  name,
  arguments: Object.fromEntries(
    Object.entries<any>(properties).map(([field, { type }]) => [field, samples[type] ?? {}]),
  ),
}));
for (const call of JSON.parse(MCP_CONFORMANCE_CONTEXT ?? "{}").toolCalls ?? everyTool)
  console.log(await client.callTool(call).catch(String));

const { resources, prompts } = client.getServerCapabilities() ?? {};
if (resources) for (const { uri } of (await client.listResources()).resources) await client.readResource({ uri });
if (prompts) for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
await close();
await api.delete(`/scopes/me/servers/${name}`);
