import { filterValues } from "../domain/objects.ts";

const anyOf = (...names: string[]): RegExp => new RegExp(`^(${names.join("|")})$`, "i");

const PROXY = anyOf("(HTTP|HTTPS|ALL)_PROXY");
/** Where programs find the certificate of a proxy that inspects TLS. */
export const CERTIFICATES = anyOf(
  "SSL_CERT_(FILE|DIR)|NIX_SSL_CERT_FILE|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CAINFO|PIP_CERT|DENO_CERT",
  "NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|UV_NATIVE_TLS|GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
);
const SAFE = anyOf(
  "PATH|HOME|USER|LOGNAME|SHELL|TERM|LANG|LC_\\w+|TZ|TMPDIR|TEMP|TMP",
  "NO_PROXY|NODE_USE_ENV_PROXY",
  // Windows programs fail to start, or to find each other, without these.
  "PATHEXT|COMSPEC|OS|WINDIR|SYSTEMROOT|SYSTEMDRIVE|PROGRAMDATA|ALLUSERSPROFILE|PSMODULEPATH",
  "(COMMON)?PROGRAM(FILES|FILES\\(X86\\)|W6432)|PROCESSOR_ARCHITECTURE|NUMBER_OF_PROCESSORS",
  "APPDATA|LOCALAPPDATA|USERPROFILE|USERNAME|USERDOMAIN|HOMEDRIVE|HOMEPATH",
);

/**
 * All that a child gets of the host's environment, unless it is one of the owner's own servers.
 * A proxy's name and password are the owner's, and a server can show its environment to whoever calls it.
 */
export function safeEnvironment(
  environment: Readonly<Record<string, string>>,
  servesOnlyOwner: boolean,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(environment).flatMap(([name, value]) => {
      if (PROXY.test(name)) return [[name, servesOnlyOwner ? value : value.replace(/^(\w+:\/\/)?.*@/s, "$1")]];
      return SAFE.test(name) || CERTIFICATES.test(name) ? [[name, value]] : [];
    }),
  );
}

/** What a program needs to get out of this network, without the proxy's password. */
export function networkVariables(environment: Readonly<Record<string, string>>): Record<string, string> {
  const proxies = filterValues(safeEnvironment(environment, false), (_, name) => /_PROXY$/i.test(name));
  return { ...proxies, ...certificateVariables(environment) };
}

export function certificateVariables(environment: Readonly<Record<string, string>>): Record<string, string> {
  return filterValues(environment, (_, name) => CERTIFICATES.test(name));
}
