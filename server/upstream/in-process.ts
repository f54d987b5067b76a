import type { Transport } from "@modelcontextprotocol/client";

/** A transport of ours that answers by itself, with no MCP server behind it. */
export interface InProcessTransport extends Transport {
  /** What was left out of the tools that it last listed, and why. */
  readonly warnings: string[];
  /** Takes in any change to its tools. It resolves to the same text for as long as they stay the same. */
  catchUp(): Promise<string>;
}

export function inProcess(transport: Transport): InProcessTransport | undefined {
  return "catchUp" in transport ? (transport as InProcessTransport) : undefined;
}
