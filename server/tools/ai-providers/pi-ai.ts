import type { Models } from "@earendil-works/pi-ai/models";

/** The value of a variable such as `OPENAI_API_KEY`. */
export type Variables = (name: string) => string | undefined;

/** pi-ai's providers, seeing these variables and nothing else: left alone, it reads `process.env` and the home folder. */
export async function providersWith(variables: Variables): Promise<Models> {
  const { builtinModels } = await import("@earendil-works/pi-ai/providers/all");
  return builtinModels({ authContext: { env: async (name) => variables(name), fileExists: async () => false } });
}
