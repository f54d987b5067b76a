import { useInfiniteQuery } from "@tanstack/react-query";
import type { InferRequestType } from "hono/client";
import { type ReactNode, useState } from "react";
import { answerOf } from "../../../../../server/domain/api-answer.ts";
import {
  type ContentBlock,
  isJsonObject,
  type JsonObject,
  type ResourceContents,
} from "../../../../../server/domain/tools.ts";
import { serverApi } from "../../../../client/api.ts";
import { useAction } from "../../../../client/use-api.ts";
import { Badge } from "../../../../components/badge.tsx";
import { Button } from "../../../../components/button.tsx";
import { Dialog } from "../../../../components/dialog.tsx";
import { TextField } from "../../../../components/field.tsx";
import { Form } from "../../../../components/form.tsx";
import { Section } from "../../../../components/page-frame.tsx";
import { ArgumentsForm } from "../../../../components/schema-form.tsx";
import { ErrorState, Loading } from "../../../../components/states.tsx";
import { Table } from "../../../../components/table.tsx";
import { ContentView, ResourceView } from "../../../../components/tool-result.tsx";
import { useServer } from "./server-context.ts";

type Method = InferRequestType<typeof serverApi.browse.$post>["json"]["method"];

const text = (value: unknown): string => (typeof value === "string" ? value : "");

function objectsIn(result: unknown, field: string): JsonObject[] {
  const items = isJsonObject(result) ? result[field] : undefined;
  return Array.isArray(items) ? items.filter(isJsonObject) : [];
}

function Listing({
  title,
  method,
  field,
  onOpen,
}: {
  title: string;
  method: Method;
  field: string;
  onOpen(item: JsonObject): void;
}): ReactNode {
  const { param } = useServer();
  const query = useInfiniteQuery({
    queryKey: ["browse", param, method],
    queryFn: async ({ pageParam }) =>
      (
        await answerOf(
          serverApi.browse.$post({ param, json: { method, params: pageParam ? { cursor: pageParam } : {} } }),
        )
      ).result as JsonObject,
    initialPageParam: "",
    getNextPageParam: ({ nextCursor }) => text(nextCursor) || undefined,
  });
  const rows = query.data?.pages.flatMap((page) => objectsIn(page, field)).map((item, index) => ({ item, index }));
  return (
    <Section title={title}>
      {query.error && <ErrorState error={query.error} retry={() => void query.refetch()} />}
      {query.isPending && <Loading />}
      {rows?.length === 0 && <p className="muted">The server lists none.</p>}
      {rows && rows.length > 0 && (
        <Table
          label={title}
          rows={rows}
          rowKey={({ index }) => index}
          columns={[
            {
              header: "Name",
              cell: ({ item }) => (
                <button type="button" className="row-link" onClick={() => onOpen(item)}>
                  {text(item.name) || text(item.uri)}
                </button>
              ),
            },
            ...(field === "prompts"
              ? []
              : [
                  {
                    header: "URI",
                    optional: true,
                    cell: ({ item }: { item: JsonObject; index: number }) => (
                      <code className="prose">{text(item.uri ?? item.uriTemplate)}</code>
                    ),
                  },
                ]),
            { header: "Description", cell: ({ item }) => <span className="muted">{text(item.description)}</span> },
          ]}
        />
      )}
      {query.hasNextPage && (
        <div className="row">
          <Button pending={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
            Show more
          </Button>
        </div>
      )}
    </Section>
  );
}

export function Resources(): ReactNode {
  const { param } = useServer();
  const [uri, setUri] = useState<string>();
  const read = useAction(
    (uri: string) => serverApi.browse.$post({ param, json: { method: "resources/read", params: { uri } } }),
    { inline: true, refresh: false },
  );
  return (
    <div className="stack loose">
      <Listing
        title="Resources"
        method="resources/list"
        field="resources"
        onOpen={(item) => (setUri(text(item.uri)), read.run(text(item.uri)))}
      />
      <Listing
        title="Templates"
        method="resources/templates/list"
        field="resourceTemplates"
        onOpen={(item) => (setUri(text(item.uriTemplate)), read.reset())}
      />
      {uri !== undefined && (
        <Dialog title="Resource" kind="sheet" onClose={() => setUri(undefined)}>
          <Form onSubmit={() => read.run(uri)} error={read.error}>
            <TextField
              label="URI"
              mono
              value={uri}
              onChange={setUri}
              hint={uri.includes("{") && "Replace each {part} with a value."}
            />
            <div className="row">
              <Button type="submit" variant="primary" pending={read.pending}>
                Read
              </Button>
            </div>
          </Form>
          {objectsIn(read.result?.result, "contents").map((resource, index) => (
            <ResourceView key={index} resource={resource as unknown as ResourceContents} />
          ))}
        </Dialog>
      )}
    </div>
  );
}

export function Prompts(): ReactNode {
  const { param } = useServer();
  const [prompt, setPrompt] = useState<JsonObject>();
  const get = useAction(
    (args: JsonObject) =>
      serverApi.browse.$post({
        param,
        json: { method: "prompts/get", params: { name: prompt?.name, arguments: args } },
      }),
    { inline: true, refresh: false },
  );
  const args = objectsIn(prompt, "arguments");
  const schema = {
    properties: Object.fromEntries(args.map(({ name, description }) => [text(name), { type: "string", description }])),
    required: args.flatMap(({ name, required }) => (required ? [name] : [])),
  };
  return (
    <>
      <Listing
        title="Prompts"
        method="prompts/list"
        field="prompts"
        onOpen={(item) => (setPrompt(item), get.reset())}
      />
      {prompt && (
        <Dialog title={text(prompt.name)} kind="sheet" onClose={() => setPrompt(undefined)}>
          <p className="prose muted">{text(prompt.description)}</p>
          <ArgumentsForm
            schema={schema}
            submitLabel="Get prompt"
            onSubmit={get.run}
            pending={get.pending}
            error={get.error}
          />
          {objectsIn(get.result?.result, "messages").map(({ role, content }, index) => (
            <div key={index} className="stack tight">
              <div>
                <Badge>{text(role)}</Badge>
              </div>
              <ContentView block={content as ContentBlock} />
            </div>
          ))}
        </Dialog>
      )}
    </>
  );
}
