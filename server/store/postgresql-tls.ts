import { ToolyardError } from "../domain/errors.ts";
import { isLoopbackHost } from "../domain/server-entry.ts";

/** libpq checks less for most of these, and `pg` says that it will follow. Here they all check everything. */
const VERIFIED = ["verify-full", "verify-ca", "require", "prefer", "allow"];
const UNVERIFIED = ["no-verify", "disable"];
/** Without a mode, these tell `pg` whether to use TLS. */
const TLS_PARAMETERS = ["ssl", "sslrootcert", "sslcert", "sslkey", "sslnegotiation"];

/** The URL for `pg`, which by itself would talk in clear to any host unless a mode says otherwise. */
export function withSslMode(url: string, environment: NodeJS.ProcessEnv = process.env): string {
  const { hostname, searchParams } = new URL(url);
  const given = searchParams.getAll("sslmode").at(-1);
  if (!given && TLS_PARAMETERS.some((name) => searchParams.get(name))) return url;
  const host = searchParams.get("host") || hostname || environment.PGHOST || "localhost";
  const isOnThisMachine = isLoopbackHost(host) || /^(\/|%2f)/i.test(host);
  const mode = given || environment.PGSSLMODE || (isOnThisMachine ? "disable" : "verify-full");
  if (![...VERIFIED, ...UNVERIFIED].includes(mode))
    throw new ToolyardError(
      "invalid_input",
      `"${mode}" is not an sslmode. Use verify-full, no-verify or disable in TOOLYARD_DATABASE_URL.`,
    );
  if (given && searchParams.get("uselibpqcompat") === "true") return url;
  // The last value counts. Writing the URL anew could respell its password.
  const [base = url] = url.split("#");
  return `${base}${base.includes("?") ? "&" : "?"}sslmode=${VERIFIED.includes(mode) ? "verify-full" : mode}`;
}
