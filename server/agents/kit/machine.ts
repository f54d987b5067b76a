import { homedir } from "node:os";
import { posix, win32 } from "node:path";

type Environment = Readonly<Record<string, string | undefined>>;

/** The variables that move an agent's folder. A command sends its own, which a server that was started at login lacks. */
export function folderVariables(environment: Environment): Record<string, string> {
  const named = Object.entries(environment).filter(([name]) =>
    /^(?!TOOLYARD_)\w*(?:_HOME|_CONFIG_DIR|APPDATA)$/.test(name),
  );
  return Object.fromEntries(named.flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

/** The folders that agents keep their files in, for one person on one system. */
export class Machine {
  readonly environment: Environment;
  readonly home: string;
  /** As in `process.platform`. */
  readonly platform: string;

  constructor(environment: Environment, home = homedir(), platform: string = process.platform) {
    this.environment = environment;
    this.home = home;
    this.platform = platform;
  }

  join(...parts: string[]): string {
    return (this.platform === "win32" ? win32 : posix).join(...parts);
  }

  inHome(path: string): string {
    return this.join(this.home, path);
  }

  /** A path in the folder that a variable names. Where it is not set, that folder is `fallback` in the home folder. */
  under(variable: string, fallback: string, path = ""): string {
    const named = this.environment[variable]?.replace(/^~(?=[/\\]|$)/, () => this.home);
    return this.join(named || this.inHome(fallback), path);
  }

  inConfig(path: string): string {
    return this.under("XDG_CONFIG_HOME", ".config", path);
  }

  /** Where the system has desktop programs keep their settings. */
  inAppData(path: string): string {
    if (this.platform === "win32") return this.under("APPDATA", "AppData/Roaming", path);
    return this.platform === "darwin" ? this.inHome(`Library/Application Support/${path}`) : this.inConfig(path);
  }
}
