export interface StdioFlags {
  project?: string;
  server?: string;
}

/** Carries a client's lines to a gateway, and writes what comes back to standard output. */
export interface Bridge {
  forward(line: Buffer): void;
  /** Resolves when every request has its answer. */
  idle(): Promise<void>;
  /** Ends this client's processes. */
  leave(): Promise<void>;
}
