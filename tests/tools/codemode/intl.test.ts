import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { createEnvironment, printed } from "./script-environment.ts";

const runner = new ScriptRunner();
afterAll(() => runner.sandbox.close());

const show = async (code) => printed(await runner.run(code, createEnvironment()));

/** The same value as in Node, or the same kind of error. */
async function expectAsInNode(expression) {
  const code = `const when = new Date("2024-03-10T04:30:15.250Z");
    try { return [${expression}] } catch (e) { return [e.name, e instanceof RangeError, e instanceof TypeError] }`;
  expect(await show(code)).toBe(JSON.stringify(new Function(code)()));
}

test("a date, a number and an order follow their locale", async () => {
  const code = `return [new Date(0).toLocaleDateString("en-US", { timeZone: "America/New_York" }),
    (1234567.5).toLocaleString("es-ES"), ["z", "ä", "a"].sort((a, b) => a.localeCompare(b, "sv")).join("")]`;
  expect(await show(code)).toBe('["12/31/1969","1.234.567,5","azä"]');
});

test.each([
  "when.toLocaleString(), when.toLocaleDateString(), when.toLocaleTimeString(), new Date(NaN).toLocaleString()",
  'when.toLocaleTimeString(["xx", "de"], { timeZone: "Asia/Kolkata", timeZoneName: "long", hour12: undefined })',
  'when.toLocaleDateString("en", { timeStyle: "short" })',
  'when.toLocaleString("en", { timeZone: "Mars/Olympus" })',
  'when.toLocaleString("not a locale")',
  'when.toLocaleString(new Intl.Locale("ja", { calendar: "japanese" }), Object.create({ era: "long" }))',
  "[NaN, -0, Infinity, 1e21, new Number(5e3)].map((n) => n.toLocaleString()), (2n ** 70n).toLocaleString('hi-IN')",
  '(5).toLocaleString("en", { style: "currency" })',
  '[1e4, when, null, "a", [2e4]].toLocaleString("de", { timeZone: "UTC" }), new Float64Array([1e4]).toLocaleString("de")',
  '"Iİ".toLocaleLowerCase("tr"), "i\\0\\ud800".toLocaleUpperCase("tr"), "i".toLocaleUpperCase()',
  '"a".localeCompare("B"), "a".localeCompare("á", "en", { sensitivity: "base" }), "5".localeCompare(5), "a".localeCompare()',
  'String.prototype.localeCompare.call(null, "a")',
  '"a".localeCompare("a", "no locale")',
  '["f10", "f2", "F1"].sort(new Intl.Collator("en", { numeric: true }).compare), Intl.Collator().resolvedOptions()',
  'Intl.DateTimeFormat().resolvedOptions(), [when, 0].map(new Intl.DateTimeFormat("fr", { dateStyle: "full" }).format)',
  'new Intl.DateTimeFormat("en", { timeZone: "America/New_York", timeStyle: "full" }).formatToParts(when)',
  'new Intl.DateTimeFormat("en", { dateStyle: "medium" }).formatRange(when, +when + 9e8), Intl.DateTimeFormat().format().length > 5',
  "new Intl.DateTimeFormat().format(NaN)",
  'new Intl.NumberFormat("en", { notation: "compact" }).formatToParts(15300), new Intl.NumberFormat("de").formatRange(3, 5e3)',
  'new Intl.NumberFormat("en").format("9007199254740993.25"), new Intl.NumberFormat("en").format(9007199254740993n)',
  'new Intl.NumberFormat("en", { maximumFractionDigits: NaN })',
  'new Intl.RelativeTimeFormat("es", { numeric: "auto" }).format(-1, "day"), new Intl.RelativeTimeFormat("en").format(-0, "day")',
  '[1, 2, 3, 11].map((n) => new Intl.PluralRules("en", { type: "ordinal" }).select(n)), new Intl.PluralRules("pl").selectRange(1, 5)',
  'new Intl.ListFormat("en-GB", { type: "disjunction" }).format(new Set(["a", "b", "c"]))',
  "new Intl.ListFormat().format([1])",
  "Intl.ListFormat()",
  'new Intl.DisplayNames("fr", { type: "region" }).of("DE"), new Intl.DisplayNames("en", { type: "currency", fallback: "none" }).of("ZZZ")',
  'new Intl.DurationFormat("en", { style: "long" }).format({ hours: 1, minutes: 46 })',
  '...["grapheme", "word", "sentence"].map((granularity) => [...new Intl.Segmenter("ja", { granularity }).segment("Hi 👩‍👩‍👧. 今日は晴れ。")])',
  '...[-1, 0, 4, 99].map((at) => new Intl.Segmenter("en", { granularity: "word" }).segment("to be").containing(at))',
  '...[new Intl.Locale("zh-TW").maximize()].flatMap((l) => [`${l}`, l.script, l.minimize().baseName, l.calendar, l.getWeekInfo()])',
  'Intl.getCanonicalLocales(["EN-us"]), Intl.supportedValuesOf("timeZone").length, Intl.NumberFormat.supportedLocalesOf(["de", "xx"])',
  "Object.keys(Intl), `${Intl}`, `${Intl.Collator()}`, Intl.NumberFormat() instanceof Intl.NumberFormat, Intl.Locale.name",
  "new (class extends Intl.NumberFormat { twice(n) { return this.format(2 * n) } })('de').twice(1e3)",
])("as in Node: %s", expectAsInNode);

const locale = fc.constantFrom("en-US", "es-ES", "de", "sv", "tr", "ar-EG", "hi-IN", "ja", "th-TH-u-nu-thai");
const some = (choices) =>
  fc.record(
    Object.fromEntries(Object.entries<any>(choices).map(([key, values]) => [key, fc.constantFrom(...values)])),
    {
      requiredKeys: [],
    },
  );
const settings = (choices) => fc.tuple(locale, some(choices)).map((pair) => JSON.stringify(pair).slice(1, -1));

test("random dates and numbers are written as in Node", async () => {
  const date = fc.tuple(
    fc.integer({ min: -4e12, max: 4e12 }),
    fc.constantFrom("toLocaleString", "toLocaleDateString", "toLocaleTimeString"),
    settings({
      timeZone: Intl.supportedValuesOf("timeZone"),
      month: ["long", "2-digit"],
      hour: ["numeric"],
      hour12: [true, false],
      dateStyle: [undefined, undefined, "full"],
    }),
  );
  const number = fc.tuple(
    fc.double(),
    settings({
      style: ["percent", "currency"],
      currency: ["EUR", "JPY"],
      notation: ["compact"],
      maximumFractionDigits: [0, 5],
    }),
  );
  const expression = fc.oneof(
    date.map(([time, method, args]) => `new Date(${time}).${method}(${args})`),
    number.map(([value, args]) => `Number("${value}").toLocaleString(${args})`),
  );
  await fc.assert(fc.asyncProperty(expression, expectAsInNode), { seed: 15, numRuns: 300 });
});

test("long lists sort as in Node, ties included", async () => {
  const word = fc.string({ unit: fc.constantFrom(..."aAäåzZıI19 -ß\0ก😀", "\u0301", "x".repeat(300)), maxLength: 4 });
  const options = settings({ numeric: [true], sensitivity: ["base", "accent"], ignorePunctuation: [true] });
  await fc.assert(
    fc.asyncProperty(fc.array(word, { minLength: 200, maxLength: 300 }), options, (words, args) =>
      expectAsInNode(`${JSON.stringify(words)}.sort((a, b) => a.localeCompare(b, ${args}))`),
    ),
    { seed: 15, numRuns: 20 },
  );
});

test("a formatter still works after its script has moved between workers", async () => {
  const code = (locale) =>
    `const { format } = new Intl.NumberFormat("${locale}"); await sleep(5); return format(12345.5)`;
  const locales = Array.from({ length: 12 }, (_, n) => ["de", "en", "ar-EG"][n % 3]);
  expect(await Promise.all(locales.map((name) => show(code(name))))).toEqual(
    locales.map((name) => (12345.5).toLocaleString(name)),
  );
});

test.each([
  ['new Intl.Segmenter().segment("a".repeat(2e6))', "an input of at most"],
  ['(1).toLocaleString(Array(5000).fill("en"))', "locales and options of at most"],
  ['"a".localeCompare("a" + "\\u0301\\u0316".repeat(1e5))', "combining marks of at most"],
  ['// @options: {"timeout_ms": 300}\nfor (;;) try { new Date().toLocaleString("de", {}) } catch {}', "timed out"],
])("the limits hold for %s", async (code, words) => expect(await show(code)).toContain(words));
