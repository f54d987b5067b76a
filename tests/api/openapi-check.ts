import { Ajv2020 } from "ajv/dist/2020.js";

/** The document leaves room for later fields. Here a field that it does not name is a fault. */
function closed(document: string) {
  return JSON.parse(document, (_, value) =>
    value?.type === "object" && value.properties ? { additionalProperties: false, ...value } : value,
  );
}

/** The items of a body that the schema describes. Of an endless stream, those of its first piece. */
async function itemsOf(response: Response, mediaType: string): Promise<unknown[]> {
  if (mediaType === "text/event-stream") {
    const reader = response.body!.getReader();
    const { value } = await reader.read();
    void reader.cancel();
    return [
      ...Buffer.from(value!)
        .toString()
        .matchAll(/^data: (.*)/gm),
    ].map(([, data]) => JSON.parse(data!));
  }
  const text = await response.text();
  if (mediaType === "application/x-ndjson")
    return text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return [mediaType === "application/json" ? JSON.parse(text) : text];
}

/** Holds responses against the OpenAPI document of the Toolyard at that URL. */
export async function openApiCheck(url: string) {
  const document = closed(await (await fetch(`${url}/api/v1/openapi.json`)).text());
  const ajv = new Ajv2020({ strictTuples: false, allErrors: true });
  const responsesOf = (route: string) => {
    const [method = "", path = ""] = route.split(" ");
    return document.paths[path.replace(/:(\w+)/g, "{$1}")]?.[method.toLowerCase()]?.responses ?? {};
  };
  return {
    responsesOf,
    /** Resolves to the body, and rejects unless the document describes it. `route` is a row of the access table. */
    async read(route: string, response: Response): Promise<any> {
      const mediaType = response.headers.get("content-type")?.split(";")[0] ?? "";
      const responses = responsesOf(route);
      const failure = responses.default && response.status >= 400 ? document.components.responses.failure : undefined;
      const { content } = responses[response.status] ?? failure ?? {};
      const schema = (content?.[mediaType] ?? content?.["*/*"])?.schema;
      if (!schema) throw new Error(`${route}: openapi.json does not describe a ${response.status} in ${mediaType}.`);
      const items = await itemsOf(response, mediaType);
      for (const item of items)
        if (!ajv.validate(schema, item))
          throw new Error(`${route}: ${JSON.stringify(ajv.errors)} in ${JSON.stringify(item).slice(0, 500)}`);
      return items.at(-1);
    },
  };
}

export type OpenApiCheck = Awaited<ReturnType<typeof openApiCheck>>;
