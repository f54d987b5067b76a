import type { Models } from "@earendil-works/pi-ai/models";
import { systemCode, ToolyardError } from "../../domain/errors.ts";

/** The value of a variable such as `OPENAI_API_KEY`. */
export type Variables = (name: string) => string | undefined;

/** pi-ai's providers, seeing these variables and nothing else: left alone, it reads `process.env` and the home folder. */
export async function providersWith(variables: Variables): Promise<Models> {
  const { builtinModels } = await import("@earendil-works/pi-ai/providers/all").catch((error: unknown) => {
    if (systemCode(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new ToolyardError(
      "not_found",
      "models needs the optional package @earendil-works/pi-ai. Install Toolyard again with npm's --include=optional, and restart it.",
      { cause: error },
    );
  });
  return builtinModels({ authContext: { env: async (name) => variables(name), fileExists: async () => false } });
}
