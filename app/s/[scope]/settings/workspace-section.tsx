import { type ReactNode, useState } from "react";
import { scopeApi } from "../../../client/api.ts";
import { useScope } from "../../../client/session.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { Button } from "../../../components/button.tsx";
import { TextField } from "../../../components/field.tsx";
import { Form, SubmitRow } from "../../../components/form.tsx";
import { ErrorNotice, Notice } from "../../../components/notice.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { toast } from "../../../components/toast.tsx";

/** For the owner and admins only. */
export function WorkspaceSection(): ReactNode {
  const { slug: scope, isProject } = useScope();
  const param = { scope };
  const [typed, setTyped] = useState("");
  const { data, error } = useApi(["workspace", scope], ["servers"], () => scopeApi.workspace.$get({ param }));
  const enable = useAction(() => scopeApi.workspace.$put({ param, json: { folder: typed.trim() } }), {
    inline: true,
    onDone: () => toast("Workspace tools are on."),
  });
  const disable = useAction(() => scopeApi.workspace.$delete({ param }), {
    onDone: () => toast("Workspace tools are off."),
  });
  return (
    <Section
      title="Workspace"
      description={`Gives your scripts read, write, edit and bash in one folder on the host.${isProject ? " Other members do not get them." : ""}`}
    >
      <Notice tone="warning" title="bash is a real shell">
        It can do all that Toolyard&apos;s system user can, outside the folder too. While this is on, your keys and
        signed-in clients for {isProject ? "this project" : "your own servers"} have it, except those limited to one
        server.
      </Notice>
      {error && <ErrorNotice error={error} />}
      {data?.folder && (
        <div className="row">
          <p className="grow prose">
            On in <code>{data.folder}</code>
          </p>
          <Button pending={disable.pending} onClick={() => disable.run()}>
            Turn off
          </Button>
        </div>
      )}
      {data?.folder === null && (
        <Form onSubmit={enable.run} error={enable.error}>
          <TextField
            label="Folder"
            mono
            hint="Its full path. The read, write and edit tools cannot leave it."
            value={typed}
            onChange={setTyped}
            error={enable.fields.folder}
          />
          <SubmitRow variant="secondary" pending={enable.pending}>
            Turn on
          </SubmitRow>
        </Form>
      )}
    </Section>
  );
}
