import { ArrowLeft } from "lucide-react";
import { type ReactNode, useState } from "react";
import { entryFor, type Question, type RegistryServer, type Way } from "../../../../../server/domain/registry.ts";
import type { ServerOptions } from "../../../../../server/domain/server-entry.ts";
import { useScope, useSession } from "../../../../client/session.ts";
import { confirmLeaving } from "../../../../client/unsaved-changes.ts";
import { Button } from "../../../../components/button.tsx";
import { Destination } from "../../../../components/destination.tsx";
import { Select, TextField } from "../../../../components/field.tsx";
import { Form, SubmitRow } from "../../../../components/form.tsx";
import { Notice } from "../../../../components/notice.tsx";
import { ConfinementFields } from "../confinement-fields.tsx";
import { useAddServer } from "./use-add-server.ts";

const KINDS = { npm: "npm package", pypi: "PyPI package", oci: "Container", remote: "Remote URL" };

interface RegistryOfferProps {
  server: RegistryServer;
  onBack(): void;
  onAdded(path: string): void;
}

export function RegistryOffer({ server, onBack, onAdded }: RegistryOfferProps): ReactNode {
  const { isAdmin } = useSession();
  const ways = server.ways.filter(({ remote }) => isAdmin || remote);
  const [index, setIndex] = useState("0");
  const way = ways[Number(index)];
  return (
    <>
      <div className="row">
        <Button small icon={ArrowLeft} onClick={() => confirmLeaving() && onBack()}>
          Back to the results
        </Button>
      </div>
      <h2 className="prose">
        {server.name} <span className="hint">{server.version}</span>
      </h2>
      <p className="prose">{server.description}</p>
      <p className="hint prose">
        The registry has checked that its publisher holds the name {server.namespace}. It has not checked what the
        server does. Repository: {server.repository ?? "none given"}
      </p>
      {server.deprecation !== undefined && (
        <Notice tone="warning" title="Its publisher has deprecated it">
          {server.deprecation}
        </Notice>
      )}
      {ways.length > 1 && (
        <Select
          label="How to get it"
          value={index}
          onChange={setIndex}
          options={ways.map(({ kind, target }, at) => ({ value: String(at), label: `${KINDS[kind]}: ${target}` }))}
        />
      )}
      {way ? (
        <WayForm key={index} {...{ server, way, onAdded }} />
      ) : (
        <Notice tone="warning" title="It cannot be added from here">
          <span className="prose">
            {server.ways.length > 0
              ? "It is a program, and only the owner and admins can add those."
              : server.unusable.join("\n") || "It names no package and no URL."}
          </span>
        </Notice>
      )}
    </>
  );
}

function WayForm({ server, way, onAdded }: Omit<RegistryOfferProps, "onBack"> & { way: Way }): ReactNode {
  const { isProject } = useScope();
  const { isOwner } = useSession();
  const [name, setName] = useState(server.shortName);
  const [answers, setAnswers] = useState<Record<string, string>>({});
  const [confine, setConfine] = useState<ServerOptions["confine"]>();
  const [wasTried, setTried] = useState(false);
  const add = useAddServer(onAdded);
  const { entry, secrets, missing } = entryFor(way, answers);
  const fromRegistry = { name: server.name, version: server.version, kind: way.kind, target: way.target };
  function submit(): void {
    setTried(true);
    if (missing.length > 0) return;
    const described = { ...entry, description: server.description || undefined };
    add.run({ name: name.trim(), entry: described, options: { pinned: true, fromRegistry, confine }, secrets });
  }
  const fieldFor = ({ key, description = "", preset, choices, secret }: Question): ReactNode => {
    const shared = {
      label: key,
      hint: secret ? `${description} It is stored as your secret ${secret}.` : description,
      value: answers[key] ?? preset,
      onChange: (text: string) => setAnswers({ ...answers, [key]: text }),
      error: wasTried && missing.includes(key) ? "The server needs this." : undefined,
    };
    return choices && !secret ? (
      <Select key={key} {...shared} options={["", ...choices]} />
    ) : (
      <TextField key={key} {...shared} mono type={secret ? "password" : "text"} />
    );
  };
  const optional = way.questions.filter(({ isRequired, secret }) => !isRequired && !secret);
  return (
    <Form onSubmit={submit} error={add.error} isDirty={Object.keys(answers).length > 0}>
      <TextField label="Name" mono value={name} onChange={setName} error={add.fields.name} />
      {way.questions.filter((question) => !optional.includes(question)).map(fieldFor)}
      {optional.length > 0 && (
        <details>
          <summary>Optional settings</summary>
          <div className="stack">{optional.map(fieldFor)}</div>
        </details>
      )}
      {way.local && way.kind !== "oci" && !isProject && (
        <ConfinementFields value={confine} onChange={setConfine} byDefault={!isOwner} errors={add.fields} />
      )}
      <section className="card padded stack tight" aria-label="What will be added">
        <Destination entry={entry} />
      </section>
      <p className="hint">
        Nothing runs until you add it. It is pinned, so you then review its tools before agents get them.
      </p>
      <SubmitRow pending={add.pending}>Add server</SubmitRow>
    </Form>
  );
}
