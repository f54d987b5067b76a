import { homedir, tmpdir } from "node:os";
import { basename, delimiter, isAbsolute, join } from "node:path";
import type { Settings } from "../../domain/settings.ts";
import { PACKAGE_ROOT } from "../../store/package-root.ts";
import { contains } from "../folders.ts";
import { foldersRoot } from "../server-folders.ts";
import { childrenOf, realOf, trace } from "./paths.ts";

const SYSTEM_FOLDERS = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/home/linuxbrew/.linuxbrew"],
  ...["bin", "Cellar", "lib", "opt", "share", "etc/ca-certificates", "etc/openssl@3"].map(
    (it) => `/opt/homebrew/${it}`,
  ),
  ...["/System/Library", "/System/Cryptexes", "/Library/Frameworks", "/Library/Developer", "/Library/Apple"],
  ...["/var/db/timezone", "/var/db/dyld", "/var/select", "/var/cache/fontconfig"],
  ...["certs", "cert.pem", "openssl.cnf"].flatMap((it) => [`/etc/ssl/${it}`, `/etc/pki/tls/${it}`]),
  "/etc/pki/ca-trust",
];
/** The rest of /etc is where services keep their keys and their environment files. */
const SYSTEM_SETTINGS = new Set([
  ...["alternatives", "ca-certificates", "crypto-policies", "fonts", "mime.types", "os-release"],
  ...["gai.conf", "host.conf", "hosts", "nsswitch.conf", "protocols", "resolv.conf", "services"],
  ...["group", "passwd", "localtime", "timezone"],
]);
const RUNTIME_SETTINGS = /^(chromium.*|java.*|ld[.-].*|python[\d.]*)$/;
const isSystemSetting = (name: string): boolean => SYSTEM_SETTINGS.has(name) || RUNTIME_SETTINGS.test(name);
/** What the owner's own npx and uvx run. */
const OWNERS_CACHES = [".npm", ".cache", ".local/share/uv", ".local/lib", "Library/Caches"];

/** The parts of this machine that decide what a confined program sees. All but `system` are real paths. */
export interface HostLayout {
  ownersHome: string;
  /** Every confined program reads these. */
  system: string[];
  /** Never shown, whatever is named. */
  hidden: string[];
  /** Shown only when they are named themselves, and not with a folder that holds them. */
  unlisted: string[];
  /** Never writable, because something runs them unconfined. */
  locked: string[];
  /** The folders of `PATH`. */
  searched: string[];
  /** True for a folder that holds unrelated things, such as the home folder, and so is no program's own. */
  isCommon(folder: string): boolean;
}

export function hostLayout(settings: Settings): HostLayout {
  const ownersHome = realOf(homedir());
  const inHome = (path: string): string => join(ownersHome, path);
  const agentDirs = [settings.agentDir, inHome(".pi/agent")];
  const credentials = [
    ...[settings.home, inHome(".toolyard"), foldersRoot(settings), inHome(".toolyard-folders"), ...agentDirs],
    // Any of these may be a link to somewhere else.
    ...childrenOf(settings.home),
    ...agentDirs.flatMap(childrenOf).filter((path) => path.endsWith(".json")),
  ];
  const hidden = credentials.map(trace).flatMap(({ real, symlinks }, index) => [
    real,
    // With the last link out of reach, nobody can point Toolyard at files of their own.
    ...symlinks.map(({ path }) => path).filter((path) => basename(path) === basename(credentials[index] ?? "")),
  ]);
  const system = [...SYSTEM_FOLDERS, ...childrenOf("/etc").filter((path) => isSystemSetting(basename(path)))];
  const searched = (settings.environment.PATH ?? "").split(delimiter).filter(isAbsolute).map(realOf);
  const temporary = ["/tmp", "/var/tmp", tmpdir()].map(realOf);
  const common = [ownersHome, ...temporary, "/opt", "/srv", "/mnt", "/var/lib", inHome(".local/share")];
  const usersFolders = [".config", "Desktop", "Documents", "Downloads"].map(inHome);
  return {
    ownersHome,
    system,
    hidden: [...new Set([...hidden, "/proc", "/sys", "/dev", "/System/Volumes"])],
    unlisted: [...temporary, realOf("/etc"), realOf("/run"), realOf("/var/run"), inHome("Library")],
    locked: [
      ...[...system, "/etc", PACKAGE_ROOT, process.execPath, ...(settings.hookModules ?? [])],
      ...[...searched, ...OWNERS_CACHES.map(inHome)],
    ].map(realOf),
    searched,
    isCommon: (folder) => usersFolders.includes(folder) || common.some((it) => contains(folder, it)),
  };
}
