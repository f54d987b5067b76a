import manifest from "../../package.json" with { type: "json" };

/** How Toolyard introduces itself to MCP servers and clients. */
export const PRODUCT = { name: "toolyard", version: manifest.version };
