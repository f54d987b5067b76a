import type { ToolDefinition } from "../../domain/tools.ts";

/** A server as an agent meets it. */
export interface OfferedServer {
  name: string;
  instructions?: string;
  tools: readonly ToolDefinition[];
  hasResources: boolean;
}

/**
 * What servers add to an agent's first request: texts that have yet to be counted, and the measured tokens of the
 * agent's own words around them. `npm run test:agents` holds each form to the real agent.
 */
export interface RequestForm {
  tool(server: string, tool: ToolDefinition): string;
  /** With each tool. */
  toolTokens?: number;
  /** Empty where nothing is said of the server itself. */
  server(server: OfferedServer): string;
  /** Once, when any server has instructions. */
  instructionsTokens?: number;
  /** Once, when any server has resources. */
  resourceTokens?: number;
}
