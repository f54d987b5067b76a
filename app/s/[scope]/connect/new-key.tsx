import { type ReactNode, useState } from "react";
import { type Answer, scopeApi } from "../../../client/api.ts";
import { scopePath } from "../../../client/paths.ts";
import { useScope, useServers, useSession } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { StatusDot } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { CodeBlock } from "../../../components/code-block.tsx";
import { Select, Switch, TextField } from "../../../components/field.tsx";
import { Form } from "../../../components/form.tsx";
import { Link } from "../../../components/link.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Tabs } from "../../../components/tabs.tsx";

export type CreatedKey = Answer<typeof scopeApi.keys.$post>;

export function KeyForm({ onCreated }: { onCreated(key: CreatedKey): void }): ReactNode {
  const { slug: scope, isProject } = useScope();
  const { isAdmin, isOwner } = useSession();
  const servers =
    useServers().data?.servers.filter(({ definedIn, state }) => definedIn === scope && state !== "elsewhere") ?? [];
  const [label, setLabel] = useState("");
  const [server, setServer] = useState("");
  const [folder, setFolder] = useState("");
  const [manage, setManage] = useState(false);
  const create = useAction(
    () =>
      scopeApi.keys.$post({
        param: { scope },
        json: {
          label: label.trim() || undefined,
          server: server || undefined,
          folder: folder.trim() || undefined,
          manage: manage && !server,
        },
      }),
    { inline: true, onDone: onCreated },
  );
  const everyServer = { value: "", label: isProject ? "All the project's servers" : "All servers" };
  return (
    <Form className="card padded stack" aria-label="New key" onSubmit={create.run} error={create.error}>
      <div className="columns">
        <TextField
          label="Label"
          placeholder="Claude Code on my laptop"
          hint="To tell your keys apart."
          value={label}
          onChange={setLabel}
          error={create.fields.label}
        />
        <Select
          label="Reaches"
          hint={
            server
              ? "That server alone, under its own tool names."
              : "The client gets each tool as its exposure says: in scripts, by search or directly."
          }
          options={[everyServer, ...servers.map(({ name }) => ({ value: name, label: `Only ${name}` }))]}
          value={server}
          onChange={setServer}
          error={create.fields.server}
        />
        {isOwner && (
          <TextField
            label="Folder"
            mono
            placeholder="Optional"
            hint="Where local servers run for this client."
            value={folder}
            onChange={setFolder}
            error={create.fields.folder}
          />
        )}
      </div>
      <div className="heading">
        <div className="grow">
          <Switch
            label="May manage"
            hint={`It can then read traces, and change what you can${isProject ? " in this project" : ""}.${isAdmin ? " That lets it run programs on the host." : ""} An agent does not need this.`}
            checked={manage && !server}
            disabled={server !== ""}
            onChange={setManage}
            error={create.fields.manage}
          />
        </div>
        <Button type="submit" variant="primary" pending={create.pending}>
          Create key
        </Button>
      </div>
    </Form>
  );
}

export function NewKey({
  created: { key, secret, clients },
  isUsed,
  onDone,
}: {
  created: CreatedKey;
  isUsed: boolean;
  onDone(): void;
}): ReactNode {
  const { slug: scope } = useScope();
  const file = useServers().data?.file;
  const [chosen, setChosen] = useState<string>("pi");
  const tabs = [...clients.map(({ client, label }) => ({ value: client, label })), { value: "other", label: "Other" }];
  const snippets = clients.find(({ client }) => client === chosen)?.snippets;
  return (
    <div className="card padded">
      <Section
        title="Add Toolyard to your client"
        description="The key is shown only this once."
        actions={<Button onClick={onDone}>Done</Button>}
      >
        <div role="status">
          <StatusDot tone={isUsed ? "success" : "accent"} pulse={!isUsed}>
            {isUsed ? "Used: your client is connected" : "Waiting for the client's first request"}
          </StatusDot>
        </div>
        <Tabs label="Client" tabs={tabs} value={chosen} onChange={setChosen}>
          {chosen === "pi" && file && (
            <Notice>
              <p>
                This is for another Pi. The one that reads <code className="prose">{file}</code> has these servers
                already, and <Link href={scopePath(scope, "files")}>Agent files</Link> can send it through the gateway.
              </p>
            </Notice>
          )}
          {snippets?.map(({ title, text, file, language }, index) => (
            <div key={title} className="stack tight">
              <h3>
                {index === 0 ? title : `Or ${title.toLowerCase()}`} {file && <code className="muted">{file}</code>}
              </h3>
              <CodeBlock label={language === "sh" ? "Command" : "Configuration"} code={text} />
            </div>
          )) ?? (
            <div className="stack tight">
              <h3>URL</h3>
              <CodeBlock label="Gateway URL" code={key.url} />
              <h3>
                Key, to send as <code>Authorization: Bearer &lt;key&gt;</code>
              </h3>
              <CodeBlock label="Key" code={secret} />
            </div>
          )}
        </Tabs>
      </Section>
    </div>
  );
}
