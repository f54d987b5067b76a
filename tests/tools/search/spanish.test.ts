import { expect, test } from "vitest";
import { spanishCognates, translateSpanish } from "../../../server/tools/search/languages/spanish.ts";

test.each([
  ["muestrame", "show"],
  ["enviaselo", "send"],
  ["eliminarlos", "delete"],
  ["busque", "search"],
  ["cierra", "close"],
  ["pide", "request"],
  ["hazme", "make"],
  ["traduzca", "translate"],
  ["descargando", "download"],
  ["guardadas", "save"],
  ["imagenes", "image"],
  ["luces", "light"],
  ["nuevas", "new"],
])("%s means %s", (word, english) => expect(translateSpanish(word)).toContain(english));

test("an article makes a noun of a word that is also a verb", () => {
  expect(translateSpanish("cuenta", "la")).toEqual(["account"]);
  expect(translateSpanish("cuenta")).toContain("count");
});

test("a word that the glossary lacks is tried in English spellings", () => {
  expect(spanishCognates("toxicidad")).toContain("toxicity");
  expect(spanishCognates("filosofia")).toContain("philosophy");
});
