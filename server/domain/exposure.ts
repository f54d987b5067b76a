export const EXPOSURES = ["codemode", "deferred", "direct", "hidden"] as const;
export type Exposure = (typeof EXPOSURES)[number];

/** As written in a file, where Pi also accepts an older spelling of `codemode`. */
export type WrittenExposure = Exposure | "codemode-deferred";

export interface ExposureSettings {
  exposure?: WrittenExposure;
  toolExposure?: Record<string, WrittenExposure>;
}

export interface ExposureDecision {
  exposure: Exposure;
  /** The `toolExposure` key that won. Absent when the server's own exposure applies. */
  rule?: string;
}

export function readExposure(written: WrittenExposure | undefined): Exposure {
  return written === undefined || written === "codemode-deferred" ? "codemode" : written;
}

/** `*` matches any run of characters and nothing else is special. No regular expression, so no backtracking. */
export function matchesGlob(glob: string, name: string): boolean {
  return matchesParts(glob.split("*"), name);
}

function matchesParts(parts: string[], name: string): boolean {
  const first = parts[0] ?? "";
  if (parts.length === 1) return name === first;
  const last = parts.at(-1) ?? "";
  const end = name.length - last.length;
  if (end < first.length || !name.startsWith(first) || !name.endsWith(last)) return false;
  let from = first.length;
  for (let index = 1; index < parts.length - 1; index++) {
    const part = parts[index] ?? "";
    const at = name.indexOf(part, from);
    from = at + part.length;
    if (at < 0 || from > end) return false;
  }
  return true;
}

/** Pi's order: the exact name, then the first matching glob, then the server's exposure. */
export function exposureDecider(settings: ExposureSettings): (toolName: string) => ExposureDecision {
  const rules = new Map(
    Object.entries(settings.toolExposure ?? {}).map(([rule, written]) => [
      rule,
      { exposure: readExposure(written), rule },
    ]),
  );
  const globs = [...rules.values()]
    .filter(({ rule }) => rule.includes("*"))
    .map((decision) => ({ decision, parts: decision.rule.split("*") }));
  const fallback = { exposure: readExposure(settings.exposure) };
  return (toolName) =>
    rules.get(toolName) ?? globs.find(({ parts }) => matchesParts(parts, toolName))?.decision ?? fallback;
}

/** Every exposure that some tool of the server could have, known before it has listed any. */
export function possibleExposures(settings: ExposureSettings): Set<Exposure> {
  const rules = settings.toolExposure ?? {};
  const written = Object.hasOwn(rules, "*") ? Object.values(rules) : [settings.exposure, ...Object.values(rules)];
  return new Set(written.map(readExposure));
}
