import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const fileIn = (home: string): string => join(home, "port");

/** The port that this home folder was last served on, which its clients' URLs name. */
export function rememberedPort(home: string): number | undefined {
  const port = existsSync(fileIn(home)) ? Number(readFileSync(fileIn(home), "utf8")) : 0;
  return Number.isInteger(port) && port > 0 && port <= 65535 ? port : undefined;
}

export function rememberPort(home: string, port: number): void {
  if (port !== rememberedPort(home)) writeFileSync(fileIn(home), `${port}\n`, { mode: 0o600 });
}
