import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";

const HOW_TO_SET_A_PROVIDER =
  "Store a provider's key under its usual name, such as: toolyard secret set OPENROUTER_API_KEY";

const type = z.enum(["chat", "image", "classifier"]);
const provider = z.string().nullish();
// Only these two fields are kept. An address or headers from a script would decide where the key goes.
const model = z.object(
  { provider: z.string(), id: z.string() },
  `give one from models.getAvailableOfType(). If that lists none, you have no provider. ${HOW_TO_SET_A_PROVIDER}`,
);
const image = z.object({ type: z.literal("image"), data: z.string(), mimeType: z.string() });
const text = z.object({ type: z.literal("text"), text: z.string() });
const instructions = z.string();
const question = z.discriminatedUnion("type", [
  z.object({ type: z.literal("choice"), instructions, criteria: z.record(z.string(), z.string()) }),
  z.object({ type: z.literal("score"), instructions, criteria: z.array(z.string()) }),
  z.object({ type: z.literal("bool"), instructions, criteria: z.object({ true: z.string(), false: z.string() }) }),
]);

/** The parameters of each method of `models`, in order. */
const PARAMETERS = {
  getModelsOfType: z.object({ type, provider }),
  getAvailableOfType: z.object({ type, provider }),
  getModelOfType: z.object({ type, provider: z.string(), id: z.string() }),
  classify: z.object({
    model,
    context: z.object({
      state: z.record(z.string(), z.json()),
      images: z.array(image).optional(),
      questions: z.record(z.string(), question).refine((all) => Object.keys(all).length > 0, "ask at least one"),
    }),
  }),
  generateImages: z.object({
    model,
    context: z.object({ input: z.array(z.discriminatedUnion("type", [text, image])).min(1) }),
    options: z.strictObject({ aspectRatio: z.string().optional(), size: z.string().optional() }).nullish(),
  }),
};

export type ModelMethod = keyof typeof PARAMETERS;
export type ModelRequest<Method extends ModelMethod> = z.infer<(typeof PARAMETERS)[Method]>;

/** A script's arguments, checked and by name. */
export function parseRequest<Method extends ModelMethod>(method: Method, args: unknown[]): ModelRequest<Method> {
  const schema = PARAMETERS[method];
  const names = Object.keys(schema.shape);
  const parsed = schema.safeParse(Object.fromEntries(args.slice(0, names.length).map((arg, at) => [names[at], arg])));
  if (parsed.success) return parsed.data as ModelRequest<Method>;
  const [issue] = parsed.error.issues;
  throw new ToolyardError(
    "invalid_arguments",
    `Invalid arguments for models.${method}(${names.join(", ")}). ${issue?.path.join(".")}: ${issue?.message}`,
  );
}
