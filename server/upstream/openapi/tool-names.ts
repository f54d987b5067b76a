import { withoutAccents } from "../../domain/text.ts";
import { type JsonObject, objectOf } from "../../domain/tools.ts";
import { markOf, wordsOf } from "./references.ts";

/** In a kept document: the names that tools had in the one that it replaced. */
export const EARLIER_NAMES = "x-toolyard-names";
const NAME_MAX_CHARS = 120;

interface Named {
  method: string;
  path: string;
  operation: JsonObject;
}

/** Of two operations that want one name, the first gets it. Rules go by names, so a later order changes none. */
export class ToolNames {
  /** By method, path and `operationId`. */
  readonly given: Record<string, string> = {};
  readonly #taken: Set<string>;

  constructor(document: JsonObject, operations: Named[]) {
    const earlier = objectOf(document[EARLIER_NAMES]);
    for (const key of operations.map(keyOf)) if (earlier[key]) this.given[key] = String(earlier[key]);
    this.#taken = new Set(Object.values(this.given));
  }

  of(named: Named): string {
    const { method, path, operation } = named;
    const byPath = plain(`${method.toLowerCase()} ${path}`);
    const free = [plain(wordsOf(operation.operationId)), byPath].find((each) => each && !this.#taken.has(each));
    const name = (this.given[keyOf(named)] ??= free ?? `${byPath}_${markOf(`${method} ${path}`)}`);
    this.#taken.add(name);
    return name;
  }
}

function keyOf({ method, path, operation }: Named): string {
  return `${method} ${path} ${wordsOf(operation.operationId)}`;
}

function plain(text: string): string {
  return withoutAccents(text)
    .replace(/[^A-Za-z0-9_-]+/g, "_")
    .replace(/^_+|_$/g, "")
    .slice(0, NAME_MAX_CHARS);
}
