import type { Operation } from "../catalog/operation.ts";
import type { ModelResult } from "./model-access.ts";
import { ownCatalogTool } from "../catalog/catalog.ts";

export type ModelRun = "classify" | "generateImages";

/** To rules and hooks, running a model is one of Toolyard's own tools. It changes nothing, but reaches a provider. */
export function modelOperation(method: ModelRun): Omit<Operation<ModelResult>, "send"> {
  const name = `models.${method}`;
  const definition = { name, inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
  const tool = ownCatalogTool({ definition, exposure: "codemode" });
  return {
    tool,
    toolIn: () => tool,
    asResult: ({ output = [], ...rest }) => ({
      content: output,
      structuredContent: rest,
      isError: rest.stopReason !== "stop",
    }),
    fromResult: ({ content, structuredContent }, { provider, model, stopReason }) => ({
      ...{ provider, model, stopReason },
      ...(method === "classify" ? { answers: {} } : { output: content as ModelResult["output"] }),
      ...(structuredContent as Partial<ModelResult> | undefined),
    }),
    failureIn: ({ stopReason, errorMessage = "" }) => (stopReason === "stop" ? undefined : errorMessage),
  };
}
