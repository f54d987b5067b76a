import { type ReactNode, useState } from "react";
import { goesThroughToolyard } from "../../../../../server/domain/confinement.ts";
import { declareTool } from "../../../../../server/domain/declarations.ts";
import { revealInvisible } from "../../../../../server/domain/invisible.ts";
import { withChanges } from "../../../../../server/domain/server-entry.ts";
import type { JsonObject, ToolResult } from "../../../../../server/domain/tools.ts";
import { WITHHELD_BECAUSE } from "../../../../../server/domain/withheld.ts";
import type { ToolReport } from "../../../../../server/tools/servers/server-reports.ts";
import { scopeApi } from "../../../../client/api.ts";
import { formatJson } from "../../../../client/format.ts";
import { tracePath } from "../../../../client/paths.ts";
import { saveServer } from "../../../../client/server-edits.ts";
import { useAction } from "../../../../client/use-api.ts";
import { useQueryParam } from "../../../../client/use-query-param.ts";
import { Badge, StatusDot } from "../../../../components/badge.tsx";
import { Button } from "../../../../components/button.tsx";
import { CodeBlock } from "../../../../components/code-block.tsx";
import { Dialog } from "../../../../components/dialog.tsx";
import { TextArea } from "../../../../components/field.tsx";
import { Form, SubmitRow } from "../../../../components/form.tsx";
import { Link } from "../../../../components/link.tsx";
import { ErrorNotice, Notice } from "../../../../components/notice.tsx";
import { ArgumentsForm } from "../../../../components/schema-form.tsx";
import { Tabs } from "../../../../components/tabs.tsx";
import { ToolResultView } from "../../../../components/tool-result.tsx";
import { ServerEditCost } from "../../cost/edit-cost.tsx";
import { useServer } from "./server-context.ts";
import { Annotations, rewordingOf } from "./tool-row.tsx";

const TABS = ["Run", "Schema", "TypeScript"].map((label) => ({ value: label, label }));

/** The tool that `?tool=` names. */
export function ToolSheet(): ReactNode {
  const { server } = useServer();
  const [name, setName] = useQueryParam("tool");
  const [tab, setTab] = useState("Run");
  const tool = name ? server.tools.find(({ definition }) => definition.name === name) : undefined;
  if (!tool) return null;
  const { definition, scriptName, learnedResultType } = tool;
  const description = rewordingOf(server.options.descriptions, name) ?? definition.description;
  return (
    <Dialog key={name} title={name} kind="sheet" onClose={() => setName("")}>
      <div className="row">
        <Badge tone={tool.exposure}>{tool.exposure}</Badge>
        <Annotations definition={definition} all />
      </div>
      <ToolDescription tool={tool} />
      <Tabs label="Tool" tabs={TABS} value={tab} onChange={setTab}>
        {/* It stays mounted, so that a look at the schema keeps the arguments. */}
        <div className="stack" hidden={tab !== "Run"}>
          <RunTool tool={tool} />
        </div>
        {tab === "Schema" && (
          <>
            <h3>Input</h3>
            <CodeBlock label="Input schema" code={formatJson(definition.inputSchema)} />
            {definition.outputSchema && (
              <>
                <h3>Output</h3>
                <CodeBlock label="Output schema" code={formatJson(definition.outputSchema)} />
              </>
            )}
          </>
        )}
        {tab === "TypeScript" && (
          <>
            <CodeBlock
              label="Declaration"
              code={declareTool(
                `tools.${scriptName}`,
                { ...definition, description },
                { resultType: learnedResultType },
              )}
            />
            <p className="hint">
              As a script calls it. Without an output schema, the result type is learned from your calls.
            </p>
          </>
        )}
      </Tabs>
    </Dialog>
  );
}

function ToolDescription({
  tool: {
    definition: { name, description: original = "" },
  },
}: {
  tool: ToolReport;
}): ReactNode {
  const { server, canEditDefinition } = useServer();
  const { descriptions } = server.options;
  const reworded = rewordingOf(descriptions, name);
  const [text, setText] = useState<string>();
  const [whenOpened, setOpened] = useState(server);
  const opened = text === undefined ? server : whenOpened;
  function optionsWith(wording: string): { descriptions: Record<string, string> | null } {
    const next = withChanges(opened.options.descriptions ?? {}, {
      [name]: wording && wording !== original ? wording : null,
    });
    return { descriptions: Object.keys(next).length > 0 ? next : null };
  }
  const save = useAction((wording: string) => saveServer(opened, { options: optionsWith(wording) }), {
    inline: true,
    onDone: () => setText(undefined),
  });
  if (text !== undefined)
    return (
      <Form onSubmit={() => save.run(text.trim())} error={save.error} isDirty={text !== (reworded ?? original)}>
        <TextArea
          label="Tool description"
          rows={6}
          autoFocus
          value={text}
          onChange={setText}
          error={save.fields["options.descriptions"]}
        />
        <ServerEditCost draft={{ options: optionsWith(text.trim()) }} tool={name} />
        <SubmitRow variant="secondary" onCancel={() => (setText(undefined), save.reset())} pending={save.pending}>
          Save wording
        </SubmitRow>
      </Form>
    );
  return (
    <div className="stack tight">
      <p className="prose muted">{revealInvisible(reworded ?? (original || "The server gives no description."))}</p>
      {reworded !== undefined && !goesThroughToolyard(server.options) && (
        <Notice>
          This wording holds only at the gateway. For Pi too, turn on “Through Toolyard” in the server&apos;s settings.
        </Notice>
      )}
      {save.error && <ErrorNotice error={save.error} />}
      {canEditDefinition && (
        <div className="row">
          <Button small onClick={() => (setOpened(server), setText(reworded ?? original))}>
            Reword
          </Button>
          {reworded !== undefined && (
            <Button small variant="ghost" pending={save.pending} onClick={() => save.run("")}>
              Restore the original
            </Button>
          )}
        </div>
      )}
    </div>
  );
}

function RunTool({ tool }: { tool: ToolReport }): ReactNode {
  const { server, param } = useServer();
  const call = useAction(
    (args: JsonObject) => scopeApi.calls.$post({ param, json: { name: tool.scriptName, arguments: args } }),
    { inline: true },
  );
  if (tool.withheld)
    return <Notice>This tool cannot be called here, because {WITHHELD_BECAUSE[tool.withheld]}.</Notice>;
  if (tool.exposure === "hidden")
    return (
      <Notice>This tool is hidden, so nothing can call it, not even this page. Save another exposure to run it.</Notice>
    );
  if (server.state === "disabled" || server.state === "elsewhere")
    return <Notice>The server is disabled or runs on another machine, so its tools cannot be run here.</Notice>;
  const result = call.result?.result as ToolResult | undefined;
  return (
    <>
      <ArgumentsForm
        schema={tool.definition.inputSchema}
        onSubmit={call.run}
        pending={call.pending}
        error={call.error}
      />
      {call.result && result && (
        <>
          <div className="row" role="status">
            <span className="grow">
              <StatusDot tone={result.isError ? "danger" : "success"}>
                {result.isError ? "The call failed" : "The call succeeded"}
              </StatusDot>
            </span>
            <Link className="link" href={tracePath(call.result.traceId)}>
              Open trace
            </Link>
          </div>
          <ToolResultView result={result} />
        </>
      )}
    </>
  );
}
