/** How one Toolyard process was started. */
export interface Settings {
  /** Holds the database, the key file and the logs. */
  home: string;
  /** `TOOLYARD_FOLDERS`, where servers have their own folders. */
  folders?: string;
  /** Pi's agent folder. */
  agentDir: string;
  host: string;
  port: number;
  /** `TOOLYARD_URL`, without a final slash. */
  publicUrl?: string;
  /** `TOOLYARD_DATABASE_URL`. Without it, SQLite in the home folder. */
  databaseUrl?: string;
  /** Where servers are looked for, in place of the official MCP Registry. */
  registryUrl?: string;
  /** `TOOLYARD_SECRET`. */
  secret?: string;
  /** `TOOLYARD_HOOKS`, as absolute paths. */
  hookModules?: readonly string[];
  /** `TOOLYARD_LOG_LEVEL`. */
  logLevel: string;
  /** The environment of the person who started Toolyard, without Toolyard's own variables. */
  environment: Readonly<Record<string, string>>;
}

export const DEFAULT_PORT = 4747;
export const DEFAULT_HOST = "127.0.0.1";
/** How many processes may share a database. */
export const REPLICAS_MAX = 20;
/** Every key starts with it, so that one is recognised wherever it turns up. */
export const KEY_PREFIX = "tyk_";
export const MESSAGE_MAX_BYTES = 64 * 1024 * 1024;
/** A local command names the folder that it was started in. Nobody else is believed. */
export const FOLDER_HEADER = "x-toolyard-folder";
