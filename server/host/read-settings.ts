import { homedir } from "node:os";
import { delimiter, join, posix, resolve, win32 } from "node:path";
import { ToolyardError } from "../domain/errors.ts";
import { DEFAULT_HOST, DEFAULT_PORT, type Settings } from "../domain/settings.ts";
import { expandHome } from "../upstream/folders.ts";
import { rememberedPort } from "./remembered-port.ts";

const SECRET_MIN_CHARS = 16;
const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"];
/** What npm adds for a script. It would send a server's `npx` to our packages and our Node. */
const NPM_VARIABLE =
  /^(npm_(package|lifecycle)_.*|npm_(command|execpath|node_execpath)|npm_config_(local_prefix|node_gyp|user_agent)|NODE|INIT_CWD)$/;
const NPM_PATH = /[/\\](node_modules[/\\]\.bin|node-gyp-bin)$/;

export function readSettings({ host = DEFAULT_HOST, port }: { host?: string; port?: number } = {}): Settings {
  const {
    TOOLYARD_HOME,
    TOOLYARD_URL,
    TOOLYARD_DATABASE_URL,
    TOOLYARD_REGISTRY_URL,
    TOOLYARD_SECRET,
    TOOLYARD_LOG_LEVEL,
    PI_CODING_AGENT_DIR,
  } = process.env;
  const invalid = (message: string): ToolyardError => new ToolyardError("invalid_input", message);
  const url = TOOLYARD_URL ? URL.parse(TOOLYARD_URL) : undefined;
  if (url === null || (url && (!/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`))) {
    throw invalid("TOOLYARD_URL must be an address with no path, such as https://tools.example.com.");
  }
  if (TOOLYARD_DATABASE_URL && !isDatabaseUrl(URL.parse(TOOLYARD_DATABASE_URL))) {
    throw invalid(
      "TOOLYARD_DATABASE_URL must be a URL such as postgres://name:password@host/database. In the password, write / as %2F, # as %23 and ? as %3F. Leave it unset for SQLite.",
    );
  }
  if (TOOLYARD_REGISTRY_URL && !/^https?:$/.test(URL.parse(TOOLYARD_REGISTRY_URL)?.protocol ?? ""))
    throw invalid("TOOLYARD_REGISTRY_URL must be a URL such as https://registry.example.com.");
  if (TOOLYARD_SECRET && TOOLYARD_SECRET.length < SECRET_MIN_CHARS)
    throw invalid(`TOOLYARD_SECRET must have at least ${SECRET_MIN_CHARS} characters.`);
  if (TOOLYARD_LOG_LEVEL && !LOG_LEVELS.includes(TOOLYARD_LOG_LEVEL))
    throw invalid(`TOOLYARD_LOG_LEVEL must be one of ${LOG_LEVELS.join(", ")}.`);
  const home = resolve(expandHome(TOOLYARD_HOME || join(homedir(), ".toolyard")));
  return {
    home,
    folders: process.env.TOOLYARD_FOLDERS ? resolve(expandHome(process.env.TOOLYARD_FOLDERS)) : undefined,
    agentDir: resolve(expandHome(PI_CODING_AGENT_DIR || join(homedir(), ".pi", "agent"))),
    host,
    port: port ?? rememberedPort(home) ?? DEFAULT_PORT,
    publicUrl: url?.origin,
    databaseUrl: TOOLYARD_DATABASE_URL || undefined,
    registryUrl: TOOLYARD_REGISTRY_URL || undefined,
    secret: TOOLYARD_SECRET?.trim() || undefined,
    hookModules: process.env.TOOLYARD_HOOKS?.split(delimiter)
      .filter(Boolean)
      .map((path) => resolve(expandHome(path))),
    logLevel: TOOLYARD_LOG_LEVEL || "warn",
    environment: personsEnvironment(process.env),
  };
}

function isDatabaseUrl(url: URL | null): boolean {
  if (!url || !/^postgres(ql)?:$/.test(url.protocol)) return false;
  // Otherwise a "/" in the password has turned the rest of it into the database's name, which errors show.
  return url.username !== "" || !(url.pathname + url.hash).includes("@");
}

/** The environment as the person's shell had it. */
export function personsEnvironment(
  variables: Record<string, string | undefined>,
  platform: string = process.platform,
): Record<string, string> {
  const { delimiter } = platform === "win32" ? win32 : posix;
  const underNpm = variables.npm_lifecycle_event !== undefined;
  const kept = Object.entries(variables).flatMap(([name, value]): [string, string][] => {
    if (value === undefined || name.startsWith("TOOLYARD_") || (underNpm && NPM_VARIABLE.test(name))) return [];
    // Windows calls it Path, and unlike `process.env` this copy minds the case.
    if ((platform === "win32" ? name.toUpperCase() : name) !== "PATH") return [[name, value]];
    const folders = value.split(delimiter).filter((folder) => !(underNpm && NPM_PATH.test(folder)));
    return [["PATH", folders.join(delimiter)]];
  });
  return Object.fromEntries(kept);
}
