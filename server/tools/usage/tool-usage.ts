import type { Logger } from "pino";
import { z } from "zod";
import type { Caller } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import { choiceSchema, favouredBy, type NamedTool, RecentSearches, withChoice } from "./search-choices.ts";
import { remembered } from "../../domain/objects.ts";

const HALF_LIFE_MS = 14 * 86_400_000;
/** Two recent uses. One says little about the next session, and every request would pay for it. */
const USUAL_MIN_USES = 1.5;
const COUNTS_MAX = 500;
const SAVE_DELAY_MS = 30_000;

/** How much a tool was used in one folder: the scripts and lone calls that used it, the older counting for less. */
const countSchema = z.object({
  uses: z.number(),
  at: z.number(),
  /** A loop over pages is one use. */
  traceId: z.number(),
});

/** One person's use of one scope. It holds no argument and no result. */
const TOOL_USAGES = defineKind({
  name: "tool-usage",
  schema: z.object({
    /** By the tool's script name, a space and the folder. */
    counts: z.record(z.string(), countSchema),
    choices: z.array(choiceSchema),
  }),
  owner: "person",
  isDisposable: true,
});

type Count = z.infer<typeof countSchema>;
type Usage = ValueOf<typeof TOOL_USAGES>;

/** Which tools each person calls, and after which searches. Held in memory and written behind the calls. */
export class ToolUsage {
  readonly searches = new RecentSearches();
  readonly #documents: Documents<typeof TOOL_USAGES>;
  readonly #usages: Map<string, Usage>;
  readonly #log: Logger;
  /** The person of each usage that has changed. */
  readonly #unsaved = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;

  private constructor(documents: Documents<typeof TOOL_USAGES>, usages: Map<string, Usage>, log: Logger) {
    this.#documents = documents;
    this.#usages = usages;
    this.#log = log;
  }

  static async load(store: Store, log: Logger): Promise<ToolUsage> {
    const documents = store.documents(TOOL_USAGES);
    return new ToolUsage(documents, await documents.all(), log);
  }

  called(caller: Caller, tool: NamedTool, traceId: number): void {
    const id = usageId(caller);
    const usage = remembered(this.#usages, id, () => ({ counts: {}, choices: [] }));
    for (const terms of this.searches.answeredBy(caller, tool))
      usage.choices = withChoice(usage.choices, terms, tool.scriptName);
    const key = `${tool.scriptName} ${caller.folder ?? ""}`;
    const count = usage.counts[key];
    if (count?.traceId !== traceId) usage.counts[key] = { uses: usesNow(count) + 1, at: Date.now(), traceId };
    this.#unsaved.set(id, caller.person.id);
    this.#timer ??= setTimeout(() => void this.save(), SAVE_DELAY_MS).unref();
  }

  /** The script names of what this caller often uses in their folder, the most used first. Some may be hidden by now. */
  usualTools(caller: Caller): string[] {
    return mostUsed(this.#usages.get(usageId(caller))?.counts ?? {}).flatMap(([key, count]) => {
      const name = key.slice(0, key.indexOf(" "));
      return key === `${name} ${caller.folder ?? ""}` && usesNow(count) >= USUAL_MIN_USES ? [name] : [];
    });
  }

  /** By script name, from 0 to 1: how surely this caller meant the tool when they asked something like this before. */
  favoured(caller: Caller, query: string): Map<string, number> {
    return favouredBy(this.#usages.get(usageId(caller))?.choices ?? [], query);
  }

  async save(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const [id, userId] of [...this.#unsaved]) {
      this.#unsaved.delete(id);
      const usage = this.#usages.get(id)!;
      usage.counts = Object.fromEntries(mostUsed(usage.counts).slice(0, COUNTS_MAX));
      await this.#documents
        .put(id, usage, { userId })
        .catch((err: unknown) => this.#log.warn({ err }, "Could not store which tools were used"));
    }
  }
}

function usageId({ person, scopeId }: Caller): string {
  return `${person.id} ${scopeId}`;
}

function usesNow(count: Count | undefined): number {
  return count ? count.uses * 0.5 ** ((Date.now() - count.at) / HALF_LIFE_MS) : 0;
}

function mostUsed(counts: Usage["counts"]): [string, Count][] {
  return Object.entries(counts).sort(([, a], [, b]) => usesNow(b) - usesNow(a));
}
