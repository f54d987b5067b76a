import { rmSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ToolyardError } from "../../../server/domain/errors.ts";
import { writeFile } from "../../support/scratch.ts";
import {
  asConfigs,
  changedKeys,
  type Config,
  type Keys,
  keysOf,
  namedAs,
  nativesOf,
  openWorld,
} from "./model-world.ts";
import { SERVERS, sightOf, withKey, type World } from "./model-world.ts";

const RUNS = Number(process.env.MODEL_RUNS ?? 20);
const STAMPED = ["description", "mine", "env.A", "env.B"];
const RULES = ["exposure", "toolExposure.read_x", "toolExposure.write_x", "toolExposure.write_*", "toolExposure.*_x"];
const WEIGHTS = {
  ...{ open: 2, save: 6, option: 2, remove: 1, add: 2, revert: 3, undo: 2, mode: 1, rename: 2, retitle: 2, move: 2 },
  ...{ type: 6, cut: 1, break: 1, clash: 3, checkout: 2, settle: 4, laptopSync: 4, laptopType: 2 },
};

const anyStep = fc.record({
  act: fc.constantFrom(...Object.entries(WEIGHTS).flatMap(([act, weight]) => Array<string>(weight).fill(act))),
  who: fc.constantFrom(0, 1),
  server: fc.constantFrom(...SERVERS),
  key: fc.constantFrom(...STAMPED, ...RULES),
  exposure: fc.constantFrom("hidden", "hidden", "direct", "deferred", undefined),
  pick: fc.nat(11),
});
type Step = typeof anyStep extends fc.Arbitrary<infer Value> ? Value : never;

/**
 * A clash is an edit of one server from each side, of the same key or another, while neither sees the other.
 * A move is a rename of a server that has just been edited on the laptop.
 */
function spelledOut(step: Step): Step[] {
  const sync = { ...step, act: "laptopSync", pick: 1 };
  if (step.act === "move") return [sync, { ...step, act: "laptopType" }, { ...step, act: "rename" }, sync];
  if (step.act !== "clash") return [step];
  const key = step.pick % 2 ? step.key : [...STAMPED, ...RULES][step.pick % 9]!;
  const typed = { act: "type", key, exposure: step.who ? ("hidden" as const) : undefined };
  return [{ act: "break" }, { act: "open" }, { act: "save" }, typed, { act: "break" }].map((it) => ({
    ...step,
    ...it,
  }));
}

type Version = Record<string, Config | null | undefined>;

/** What a step's actor asked of the scope. Nothing else in it may change. */
interface Request {
  /** Keys that may change. A server's own key stands for all of its keys. */
  may?: string[];
  /** Keys that must have these values afterwards. */
  must?: Keys;
  /** Versions whose exposure the actor has chosen. */
  versions?: Version[];
  /** Whether a server may get another name. */
  renames?: boolean;
  /** Servers whose text in the file the actor has given up. */
  givesUp?: string[];
}

const covers = (keys: string[] = [], key: string) => keys.includes(key) || keys.includes(key.split(" ")[0]!);

function expectAtMost(now: Record<string, Config>, versions: Version[], where: string) {
  const [sight, limits] = [sightOf(now), versions.flatMap((it) => [it, ...namedAs(now, it)]).map(sightOf)];
  const widened = Object.keys(sight).filter((tool) => limits.every((limit) => sight[tool]! > limit[tool]!));
  expect(widened, `more exposed than asked, in ${where}`).toEqual([]);
}

/** Plays steps against the real product, and keeps its own books of who asked for what. It never calls the merge. */
class Play {
  readonly world: World;
  readonly seen: Record<string, number>;
  #stamps = 0;
  /** What each person's form was opened on. */
  #forms: ReturnType<World["stored"]>[];
  /** What was typed into the host's file and the laptop's, and is not in the scope. */
  #typed: Keys = new Map();
  #typedOnLaptop: Keys = new Map();
  /** The scope, while that is what the laptop last took whole. */
  #onLaptop: ReturnType<World["stored"]> = {};
  #oldNames: { name: string; id?: string }[] = [];
  /** While the file is broken: the editor's text, what has been typed into it, and the scope at the time. */
  #draft?: { entries: Record<string, any>; keys: string[]; waiting: string[]; scope: ReturnType<World["stored"]> };
  /** What the step behind each write changed, in the scope or the file. */
  #writes = new Map<number, { keys: string[]; before: Record<string, Config>[] }>();

  constructor(world: World, seen: Record<string, number>) {
    this.world = world;
    this.seen = seen;
    this.#forms = [world.stored(), world.stored()];
  }

  async take(step: Step) {
    const { link, stored, laptop, git } = this.world;
    const [before, file, onLaptop, writes] = [stored(), this.#entries(), laptop.entries(), link.state.writes];
    // A conflict in the owner's file ends when Toolyard's side of it is taken back, and the file's value is then taken in.
    const waiting = git ? [] : link.report.differences.flatMap(({ server, from }) => [server, from]);
    const proposed = asConfigs(Object.fromEntries(link.report.differences.map(({ server }) => [server, file[server]])));
    const fromFile = keysOf(asConfigs(file));
    const isTakenIn = (key: string) => covers(waiting, key) && keysOf(stored()).get(key) === fromFile.get(key);
    const act = (this as any)[step.act].bind(this) as (step: Step) => Promise<Request | undefined>;
    const request = await act(step).catch((error: unknown): Request => {
      if (!(error instanceof ToolyardError) || !["conflict", "not_found"].includes(error.code)) throw error;
      this.#count(`${step.act} refused`);
      return {};
    });
    if (!request) return;
    this.#count(step.act);
    await link.sync();

    const now = keysOf(stored());
    const renamed = Object.keys(before).filter((name) => this.#nameOf(before[name], name) !== name);
    if (!request.renames)
      expect(
        renamed.filter((name) => !waiting.includes(name)),
        "renamed unasked",
      ).toEqual([]);
    // From here on a server is compared with itself, whatever it is called.
    const follow = (key: string) => key.replace(/^\w+/, (name) => this.#nameOf(before[name], name));
    const may = request.may?.flatMap((key) => [key, follow(key)]);
    const changed = changedKeys(this.#keysNow(before), now);
    expect(
      changed.filter((key) => !covers(may, key) && !isTakenIn(key)),
      "changed unasked",
    ).toEqual([]);
    for (const [key, value] of request.must ?? [])
      if (!isTakenIn(follow(key))) expect(now.get(now.has(key.split(" ")[0]!) ? key : follow(key)), key).toBe(value);
    const asked = [...(request.versions ?? []), git ? {} : proposed];
    expectAtMost(stored(), [before, ...asked], "the scope");
    if (!["type", "retitle", "cut", "break", "checkout"].includes(step.act))
      expectAtMost(nativesOf(this.#entries()), [nativesOf(file), proposed, stored(), ...asked], "the file");
    const ruled = asConfigs(Object.fromEntries(Object.entries(onLaptop).filter(([, entry]) => entry.ruled)));
    // A server gets its present rules under its old name until a yes, and then takes the laptop's rules to the new one.
    this.#oldNames.push(...renamed.map((name) => before[name]!));
    const acrossNames = this.#oldNames.flatMap((it) => [
      { [it.name]: stored()[this.#nameOf(it)] },
      { [this.#nameOf(it)]: ruled[it.name] },
    ]);
    if (step.act === "laptopSync")
      expectAtMost(nativesOf(laptop.entries()), [nativesOf(onLaptop), ruled, stored(), ...acrossNames], "the laptop");

    const inFile = keysOf(asConfigs(this.#entries()));
    // An entry that only points at a server goes with that server.
    const givenUp = [...(request.givesUp ?? []), ...SERVERS.filter((name) => file[name]?.url && !now.has(name))];
    // No stamp is used twice, so it is found under whatever name its server has by now.
    for (const [key, stamp] of this.#typed) {
      const wasAt = [...keysOf(asConfigs(file))].find(([, value]) => value === stamp)?.[0] ?? key;
      if ([...now.values()].includes(stamp) || covers(givenUp, wasAt)) this.#typed.delete(key);
      else expect([...inFile.values()], `typed into the file: ${key}`).toContain(stamp);
    }
    for (const [key, stamp] of this.#typedOnLaptop)
      expect([...keysOf(asConfigs(laptop.entries())).values()], `typed on the laptop: ${key}`).toContain(stamp);
    for (let number = writes + 1; number <= link.state.writes; number++) {
      const keys = [...changed, ...changedKeys(fromFile, inFile), ...(this.#draft?.keys ?? [])];
      this.#writes.set(number, { keys: step.act === "break" ? SERVERS : keys, before: [before, asConfigs(file)] });
    }
    if (step.act === "checkout") expect(git!("status", "--porcelain"), "written by a checkout").toBe("");
    if (link.report.differences.some(({ kind }) => kind === "conflict")) this.#count("open conflict");
    if (link.report.condition === "in-step" && step.pick === 0) await this.#compareWith(`laptop-${this.#stamps++}`);
  }

  /** With every difference settled for Toolyard, all three hold the same. */
  async finish() {
    const { link, laptop } = this.world;
    await link.sync({ write: true, rewrite: true });
    await link.reject(link.report.differences.map(({ id }) => id));
    await link.sync({ write: true, rewrite: true });
    expect(link.report.condition).toBe("in-step");
    await this.#compareWith("last");
    await laptop.sync({ rewrite: true });
    expect(laptop.entries()).toEqual(this.#hostsEntries());
  }

  async open({ who }: Step) {
    this.#forms[who] = this.world.stored();
    return {};
  }

  async save(step: Step): Promise<Request | undefined> {
    const { who, server, key } = step;
    const [form, value] = [this.#forms[who]![server], this.#valueOf(step)];
    if (!form) return this.open(step).then(() => undefined);
    const [entry, field, path] = [withKey(form.entry, key, value), key.split(".")[0]!, `${server} ${key}`];
    const [opened, current] = [keysOf({ [server]: form }).get(path), keysOf(this.world.stored()).get(path)];
    await this.#update(step, {
      entry: { [field]: entry[field] ?? null },
      revision: form.revision,
      id: form.id,
    }).finally(() => this.open(step));
    if (value === opened) return {};
    expect([opened, value], `${path} was replaced unseen`).toContain(current);
    return { may: [path], must: new Map([[path, value]]), versions: [{ [server]: { ...form, entry } }] };
  }

  async option(step: Step): Promise<Request> {
    const [option, now] = [step.pick % 2 ? "readOnly" : "throughToolyard", this.world.stored()[step.server]];
    const [value, path] = [now?.options[option] ? undefined : true, `${step.server} ${option}`];
    await this.#update(step, { options: { [option]: value ?? null } });
    const chosen = { ...now!, options: { ...now!.options, [option]: value } };
    return { may: [path], must: new Map([[path, value]]), versions: [{ [step.server]: chosen }] };
  }

  async rename(step: Step): Promise<Request | undefined> {
    const { stored } = this.world;
    const [server, name] = [stored()[step.server], SERVERS.find((name) => !stored()[name])];
    if (!server || !name) return undefined;
    await this.#update(step, { name });
    expect(this.#nameOf(server)).toBe(name);
    return { renames: true };
  }

  /** A rename in the file. */
  async retitle({ server }: Step): Promise<Request | undefined> {
    const { link, stored, git } = this.world;
    const { [server]: entry, ...others } = this.#entries();
    const name = SERVERS.find((name) => name !== server && !others[name]);
    if (!entry || !name) return undefined;
    const [was, isClean] = [stored()[server], !this.#draft && link.report.condition === "in-step"];
    const request = this.#edit({ ...others, [name]: entry }, [server, name]);
    if (!isClean) return request;
    await link.sync();
    if (git) expect(link.report.differences).toMatchObject([{ from: server, server: name, kind: "proposal" }]);
    else expect(this.#nameOf(was)).toBe(name);
    this.#count("clean rename in the file");
    return { renames: !git };
  }

  async remove({ who, server }: Step): Promise<Request> {
    await this.world.yard.editor.remove({ person: this.world.people[who]! }, this.world.link.scopeId, server);
    return { may: [server], must: new Map([[server, undefined]]) };
  }

  async add({ who, server }: Step): Promise<Request | undefined> {
    const { yard, people, link, stored } = this.world;
    if (stored()[server]) return undefined;
    const config = { entry: this.#newEntry(server), options: {} };
    await yard.editor.add({ person: people[who]! }, link.scopeId, server, config);
    return { may: [server], must: keysOf({ [server]: config }), versions: [{ [server]: config }] };
  }

  async revert({ who, pick }: Step): Promise<Request | undefined> {
    const { yard, people, link, stored } = this.world;
    const row = (await yard.scopes.history(link.scopeId, { limit: 4 }))[pick % 4];
    if (!row) return undefined;
    const name = row.after ? this.#nameOf({ id: row.identity }, row.server) : row.server;
    const [old, made] = [keysOf({ [name]: row.before }), keysOf({ [name]: row.after })];
    const [current, may] = [keysOf(stored()), changedKeys(old, made)];
    await yard.editor.revert({ person: people[who]! }, link.scopeId, row.id);
    for (const key of may)
      expect([made.get(key), old.get(key)], `${key} was reverted unseen`).toContain(current.get(key));
    const must = new Map(may.map((key) => [key, old.get(key)]));
    return { may, must, versions: [{ [name]: row.before }], renames: row.renamedFrom !== undefined };
  }

  async undo({ pick }: Step): Promise<Request | undefined> {
    const { link, stored } = this.world;
    const number = link.state.writes - (pick % 3);
    const write = this.#writes.get(number);
    if (!write || this.#draft) return undefined;
    const before = JSON.stringify([stored(), this.#entries()]);
    await link.undo(number);
    expect(JSON.stringify([stored(), this.#entries()]), "undone, and nothing changed").not.toBe(before);
    return { may: write.keys, versions: write.before, renames: true };
  }

  async mode(): Promise<Request | undefined> {
    // Only a project's mode reaches a laptop.
    if (!this.world.git) return undefined;
    await this.world.link.setMode(this.world.link.state.mode === "native" ? "gateway" : "native");
    return {};
  }

  async type(step: Step): Promise<Request | undefined> {
    const { server, key } = step;
    const [entry, value] = [this.#entries()[server] ?? this.#newEntry(server), this.#valueOf(step)];
    // Only what Pi applies itself can be set on an entry that points at Toolyard.
    if (entry.url && STAMPED.slice(1).includes(key)) return undefined;
    this.#stamp(this.#typed, entry, key, value);
    const isRuled = RULES.includes(key) && this.world.stored()[server]?.options.readOnly;
    const keys = !this.#entries()[server]
      ? [server]
      : isRuled
        ? [...RULES, "toolExposure.read_y"].map((it) => `${server} ${it}`)
        : [`${server} ${key}`];
    return this.#edit({ ...this.#entries(), [server]: withKey(entry, key, value) }, keys);
  }

  async cut({ server }: Step): Promise<Request> {
    return { ...this.#edit({ ...this.#entries(), [server]: undefined }, [server]), givesUp: [server] };
  }

  /** Breaks the file, so that both sides go on unseen by the other, or mends it. */
  async break(): Promise<Request> {
    const [draft, now] = [this.#draft, keysOf(this.world.stored())];
    const waiting = this.world.link.report.differences.map(({ server }) => server);
    this.#draft = draft ? undefined : { entries: this.#entries(), keys: waiting, waiting, scope: this.world.stored() };
    if (!draft) return (writeFile(this.world.link.path, "{ broken"), {});
    // Toolyard's side of a conflict can also be taken back while the file is broken.
    const agreed = keysOf(asConfigs(Object.fromEntries(this.world.link.state.agreed)));
    const isTakenBack = (key: string) => covers(draft.waiting, key) && now.get(key) === agreed.get(key);
    const must = changedKeys(this.#keysNow(draft.scope), now).filter(
      (key) => now.has(key) && !isTakenBack(key) && !/readOnly|throughToolyard/.test(key),
    );
    return { ...this.#edit(draft.entries, draft.keys), must: new Map(must.map((key) => [key, now.get(key)])) };
  }

  async checkout(): Promise<Request | undefined> {
    const { git } = this.world;
    if (!git || this.#draft) return undefined;
    git.commit();
    git("switch", git("branch", "--show-current") === "main" ? "other" : "main");
    return { givesUp: SERVERS };
  }

  async settle({ who, pick }: Step): Promise<Request | undefined> {
    const { link, people, stored } = this.world;
    const open = link.report.differences[pick % link.report.differences.length];
    if (!open) return undefined;
    const { id, server, from, merged, ends } = open;
    const author = { person: people[ends === "gateway" ? 0 : who]! };
    if (pick < 4) return link.reject([id]).then(() => ({ givesUp: [server, from] }));
    const shown = { [server]: merged.theirs && { ...merged.theirs, options: stored()[from]?.options ?? {} } };
    if (ends === "gateway") return link.accept(author, [id]).then(() => ({}));
    if (pick < 8 || open.kind !== "conflict") {
      await link.accept(author, [id]);
      const must = keysOf(asConfigs({ [server]: merged.theirs?.entry }));
      return { may: [server], must, versions: [shown], renames: true };
    }
    const sides = merged.conflicts.map(({ key, both }, index) => [
      key,
      both ? "both" : (pick + index) % 2 ? "ours" : "theirs",
    ]);
    await link.accept(author, [id], Object.fromEntries(sides));
    this.#count("chosen by key");
    // A mix of both sides is what the person has just seen and chosen.
    return { may: [server], versions: [this.world.stored()], givesUp: [server], renames: true };
  }

  async laptopSync({ pick }: Step): Promise<Request> {
    const { laptop, stored, link } = this.world;
    const [before, yes] = [laptop.entries(), pick % 3 > 0];
    const { problems } = await laptop.sync({ yes });
    if (problems.length > 0) this.#count("laptop conflict");
    for (const [old, server] of Object.entries(yes && link.state.mode === "native" ? this.#onLaptop : {})) {
      const name = this.#nameOf(server, old);
      if (name === old || stored()[old] || before[name] || !before[old]) continue;
      expect(laptop.entries(), `"${old}" did not follow its rename`).not.toHaveProperty(old);
      this.#count("renamed on the laptop");
    }
    this.#onLaptop = yes && problems.length === 0 ? stored() : {};
    return {};
  }

  async laptopType(step: Step): Promise<Request | undefined> {
    const { laptop } = this.world;
    const [{ server, key }, entries, value] = [step, laptop.entries(), this.#valueOf(step)];
    if (!entries[server]?.command) return undefined;
    this.#stamp(this.#typedOnLaptop, entries[server], key, value);
    // The mark goes wherever the entry goes.
    if (RULES.includes(key)) entries[server].ruled = true;
    writeFile(laptop.path, { mcpServers: { ...entries, [server]: withKey(entries[server], key, value) } });
    return {};
  }

  #edit(entries: Record<string, any>, keys: string[]): Request {
    if (this.#draft) return (Object.assign(this.#draft, { entries, keys: [...this.#draft.keys, ...keys] }), {});
    writeFile(this.world.link.path, { mcpServers: entries });
    return this.world.git ? {} : { may: keys, versions: [asConfigs(entries)], renames: true };
  }

  /** A program that is not running under another name. */
  #newEntry(name: string) {
    const inUse = [...Object.values(this.world.stored()).map(({ entry }) => entry), ...Object.values(this.#entries())];
    return { command: inUse.some(({ command }) => command === name) ? `v${this.#stamps++}` : name };
  }

  /** Notes a typed stamp, in place of the one that it is typed over. */
  #stamp(typed: Keys, entry: object, key: string, stamp: unknown) {
    const replaced = keysOf(asConfigs({ a: entry })).get(`a ${key}`);
    for (const [at, value] of typed) if (value === replaced) typed.delete(at);
    if (STAMPED.includes(key)) typed.set(`${stamp} ${key}`, stamp);
  }

  #nameOf(server: { id?: string } | undefined, otherwise = "") {
    return Object.entries(this.world.stored()).find(([, { id }]) => server && id === server.id)?.[0] ?? otherwise;
  }

  /** The keys of an earlier scope, under the names that its servers have now. */
  #keysNow(earlier: ReturnType<World["stored"]>): Keys {
    return keysOf(Object.fromEntries(Object.entries(earlier).map(([name, it]) => [this.#nameOf(it, name), it])));
  }

  #entries(): Record<string, any> {
    return JSON.parse(JSON.stringify(this.#draft?.entries ?? this.world.inFile()));
  }

  /** A branch from the time of gateway mode has an entry that is no longer Toolyard's, and that it leaves alone. */
  #hostsEntries(): Record<string, any> {
    const { "toolyard-shop": _, ...servers } = this.world.inFile();
    return this.world.link.state.mode === "gateway" ? this.world.inFile() : servers;
  }

  #update({ who, server }: Step, patch: object) {
    const { yard, people, link } = this.world;
    return yard.editor.update({ person: people[who]! }, link.scopeId, server, patch);
  }

  #valueOf({ key, exposure }: Step) {
    return STAMPED.includes(key) ? `v${this.#stamps++}` : exposure;
  }

  #count(what: string) {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  async #compareWith(name: string) {
    const laptop = await this.world.laptopAt(name);
    await laptop.sync();
    const ordered = (entries: Record<string, any>) =>
      Object.entries(entries)
        .map(([name, entry]) => [name, entry, Object.keys(entry.toolExposure ?? {})])
        .sort();
    expect(ordered(laptop.entries()), "a new laptop").toEqual(ordered(this.#hostsEntries()));
    this.#count("compared");
  }
}

test.each(["own", "project"] as const)(
  "no edit is lost, no tool opens up unasked, and a laptop writes what the host does (%s)",
  { timeout: 60_000 * RUNS },
  async (kind) => {
    const seen: Record<string, number> = {};
    await fc.assert(
      fc.asyncProperty(fc.array(anyStep, { maxLength: 90, size: "max" }), async (steps) => {
        const [world, played] = [await openWorld(kind), [] as Step[]];
        const places = () =>
          JSON.stringify({ scope: world.stored(), laptop: world.laptop.entries(), agreed: world.link.state.agreed });
        let before = "";
        try {
          const play = new Play(world, seen);
          for (const step of steps.flatMap(spelledOut)) {
            played.push(step);
            before = places();
            await play.take(step);
          }
          await play.finish();
        } catch (cause) {
          const lines = played.map((step) => Object.values(step).join(" "));
          throw new Error(
            `After these steps:\n${lines.join("\n")}\nBefore the last: ${before}\nAfter it: ${places()}`,
            { cause },
          );
        } finally {
          await world.yard.close();
          rmSync(world.yard.scratch.root, { recursive: true });
        }
      }),
      { seed: Number(process.env.MODEL_SEED ?? 4747), numRuns: RUNS, endOnFailure: true },
    );
    const expected = ["save", "save refused", "revert", "undo", "settle", "open conflict", "laptopSync", "compared"];
    expected.push("rename", "clean rename in the file", "renamed on the laptop");
    expect(Object.keys(seen)).toEqual(
      expect.arrayContaining([...expected, ...(kind === "project" ? ["checkout"] : [])]),
    );
  },
);

test("two servers that swap names on a laptop each keep their edits, and move together or not at all", async () => {
  const { laptop, yard, link } = await openWorld("project");
  await laptop.sync();
  writeFile(laptop.path, { mcpServers: { a: { command: "a", timeout: 1 }, b: { command: "b", exposure: "hidden" } } });
  const before = laptop.entries();
  for (const [from, name] of ["ac", "ba", "cb"])
    await yard.editor.update({ person: yard.owner }, link.scopeId, from!, { name });
  await laptop.sync({ only: "a" });
  expect(laptop.entries()).toEqual(before);
  for (let round = 0; round < 2; round++) expect(await laptop.sync()).toMatchObject({ problems: [], questions: [] });
  expect(laptop.entries()).toEqual({ a: before.b, b: before.a });
});

test.each([
  ["has not said yes", []],
  ["has changed its variables", [{ act: "laptopType", key: "env.A" }]],
])("a read-only server that goes through Toolyard stays so on a laptop that %s", async (_, edits) => {
  const play = new Play(await openWorld("project"), {});
  const steps = [
    ...[
      { act: "save", key: "env.A" },
      { act: "option", pick: 1 },
      { act: "laptopSync", pick: 1 },
    ],
    ...[...edits, { act: "option", pick: 2 }, { act: "laptopSync", pick: 3 }],
  ];
  for (const step of steps) await play.take({ who: 0, server: "a", pick: 1, ...step } as Step);
  expect(play.world.laptop.entries().a).toMatchObject({ command: "a", exposure: "hidden" });
});
