import { mkdirSync } from "node:fs";
import { pino } from "pino";
import { People } from "../../server/team/accounts/people.ts";
import { Masker } from "../../server/domain/masker.ts";
import type { StoreSettings } from "../../server/store/cipher-choice.ts";
import { Store } from "../../server/store/store.ts";
import { Traces } from "../../server/traces/traces.ts";
import type { SuiteServer } from "./search-quality.ts";

const CLIENTS = ["pi", "cursor", "codex"];

/**
 * Fills a database with people and their traces. Three in four are the owner's, and each has a word of its own:
 * `order…` for the owner, `voucher…` for the others. The oldest half also have `legacy…`. A tenth are scripts, all by Pi.
 */
export async function seedHistory(
  settings: StoreSettings,
  catalog: SuiteServer[],
  size: { people: number; traces: number },
) {
  mkdirSync(settings.home, { recursive: true });
  const store = await Store.open(settings);
  const people = await People.load(store);
  for (let n = 1; n < size.people; n++)
    await people.add({ email: `member${n}@example.com`, name: `Member ${n}`, role: "member" });
  const [owner, ...members] = people.all().map(({ id }) => id);
  const traces = await Traces.load(store, new Masker(), pino({ level: "error" }));
  for (let n = 0; n < size.traces; n++) {
    const userId = n % 4 ? owner : members[(n / 4) % members.length];
    const { server, tools } = catalog[(n % 199) % catalog.length];
    const tool = tools[n % 47].name;
    const outcome = n % 53 === 0 ? "error" : "ok";
    const isScript = n % 10 === 1;
    const client = CLIENTS[isScript ? 0 : n % 3];
    const trace = traces.begin({ kind: isScript ? "script" : "call", userId, scopeId: userId, client });
    const record = `${userId === owner ? "order" : "voucher"}${n}`;
    const args = { record, page: n % 7, ...(n < size.traces / 2 && { account: `legacy${n}` }) };
    if (isScript)
      trace.detail.source = `const found = await tools.${tool}(${JSON.stringify(args)});
        for (const { text } of found.content) if (text.includes("contract")) console.log(text);`;
    trace.endCall(trace.startCall({ kind: "tool", name: tool, server, tool, args, result: "done" }), outcome);
    trace.finish(outcome);
    if (n % 1000 === 999) await traces.get(0);
  }
  await traces.close();
  await store.close();
}
