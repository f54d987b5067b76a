// A server on the SDK whose question times out, as by default it does after a minute.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const mcp = new McpServer({ name: "impatient", version: "1" });
const question = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
mcp.registerTool("ask", {}, () => mcp.server.elicitInput(question, { timeout: 300 }));
await mcp.connect(new StdioServerTransport());
