/** Globs such as `*a*`, `*b*`, `*c*` combine in exponentially many ways. */
const STEPS_MAX = 300_000;
const CHARS_PER_STEP = 32;
/** Stands for every character that no glob asks for. */
const OTHER = "\0";

/** What is left to match of each glob that a name could still match, by the glob's index. */
type Progress = (readonly [glob: number, rest: string])[];

/**
 * A tool name for each combination of the patterns that any name can match. What holds for rules on these names holds
 * for every tool, also one that the server has yet to list. Undefined when there are too many combinations to try.
 */
export function sampleNames(patterns: Iterable<string>): string[] | undefined {
  const distinct = [...new Set(patterns)];
  const exact = new Set(distinct.filter((pattern) => !pattern.includes("*")));
  const globs = distinct.filter((pattern) => !exact.has(pattern)).map((glob) => glob.replace(/\*+/g, "*"));
  const samples = new Map<string, string>();
  const seen = new Set<string>();
  const start = pastStars(globs.map((glob, index) => [index, glob]));
  const queue: [name: string, progress: Progress, exactAhead: string[]][] = [["", start, [...exact]]];
  let steps = 0;
  for (const [name, progress, exactAhead] of queue) {
    // A name that could grow into one with a rule of its own cannot speak for others.
    if (exactAhead.length === 0) {
      const state = JSON.stringify(progress);
      if (seen.has(state)) continue;
      seen.add(state);
    }
    if (!exact.has(name)) samples.set(progress.flatMap(([glob, rest]) => (rest ? [] : glob)).join(), name);
    const cost = progress.reduce(
      (sum, [, rest]) => sum + 1 + rest.length / CHARS_PER_STEP,
      exactAhead.length / CHARS_PER_STEP,
    );
    for (const next of new Set([OTHER, ...progress.map(([, rest]) => rest.charAt(0))])) {
      if (next === "" || next === "*") continue;
      if ((steps += cost) > STEPS_MAX) return undefined;
      queue.push([name + next, advance(progress, next), exactAhead.filter((other) => other[name.length] === next)]);
    }
  }
  return [...exact, ...samples.values()];
}

function advance(progress: Progress, character: string): Progress {
  return pastStars(
    progress.flatMap(([glob, rest]): Progress => {
      if (rest.startsWith("*")) return [[glob, rest]];
      return rest.startsWith(character) ? [[glob, rest.slice(1)]] : [];
    }),
  );
}

/** A star may match nothing. */
function pastStars(progress: Progress): Progress {
  const places = progress.flatMap(([glob, rest]) =>
    (rest.startsWith("*") ? [rest, rest.slice(1)] : [rest]).map((left) => [`${glob} ${left}`, [glob, left]] as const),
  );
  return [...new Map(places).values()];
}
