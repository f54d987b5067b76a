import type { Logger } from "pino";
import type { CatalogTool } from "../catalog/catalog.ts";
import type { Caller } from "../../domain/people.ts";
import { describeShape, hasUsefulOutputSchema, learnShape, type Shape } from "../../domain/result-shape.ts";
import type { ToolResult } from "../../domain/tools.ts";
import type { Documents } from "../../store/documents.ts";
import { anyObject, defineKind } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";

/** After this many results that taught nothing new, a tool is looked at only now and then. */
const SETTLED_AFTER_RESULTS = 20;
const SETTLED_GAP_MS = 5000;

const RESULT_SHAPES = defineKind({
  name: "result-shape",
  schema: anyObject<Shape>().refine(({ blocks }) => Array.isArray(blocks)),
  owner: "person",
  isDisposable: true,
});

interface Learned {
  shape: Shape | undefined;
  unchangedResults: number;
  lookedAt: number;
}

/** The shapes of the results that each person has had, for tools that do not declare one. */
export class LearnedShapes {
  readonly #documents: Documents<typeof RESULT_SHAPES>;
  readonly #learned: Map<string, Learned>;
  readonly #log: Logger;

  private constructor(documents: Documents<typeof RESULT_SHAPES>, shapes: Map<string, Shape>, log: Logger) {
    this.#documents = documents;
    this.#learned = new Map(shapes.entries().map(([id, shape]) => [id, { shape, unchangedResults: 0, lookedAt: 0 }]));
    this.#log = log;
  }

  static async load(store: Store, log: Logger): Promise<LearnedShapes> {
    const documents = store.documents(RESULT_SHAPES);
    return new LearnedShapes(documents, await documents.all(), log);
  }

  typeOf(caller: Caller, tool: CatalogTool): string | undefined {
    const shape = this.#learned.get(shapeId(caller, tool))?.shape;
    return shape && describeShape(shape);
  }

  learn(caller: Caller, tool: CatalogTool, result: ToolResult): void {
    const id = shapeId(caller, tool);
    const known = this.#learned.get(id);
    if (known && known.unchangedResults >= SETTLED_AFTER_RESULTS && Date.now() - known.lookedAt < SETTLED_GAP_MS)
      return;
    const shape = hasUsefulOutputSchema(tool.definition) ? undefined : learnShape(known?.shape, result);
    const isNew = shape !== undefined && shape !== known?.shape;
    this.#learned.set(id, {
      shape,
      unchangedResults: isNew ? 0 : (known?.unchangedResults ?? 0) + 1,
      lookedAt: Date.now(),
    });
    if (!isNew) return;
    this.#documents
      .put(id, shape, { userId: caller.person.id })
      .catch((err: unknown) => this.#log.warn({ err }, "Could not store the shape of a result"));
  }
}

function shapeId({ person, scopeId }: Caller, { scriptName }: CatalogTool): string {
  return `${person.id} ${scopeId} ${scriptName}`;
}
