import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { SLUG_MAX_CHARS } from "../../server/domain/scope.ts";
import { api } from "../client/api.ts";
import { scopePath } from "../client/paths.ts";
import { confirmLeaving } from "../client/unsaved-changes.ts";
import { useAction } from "../client/use-api.ts";
import { Dialog } from "../components/dialog.tsx";
import { TextField } from "../components/field.tsx";
import { Form, SubmitRow } from "../components/form.tsx";

function slugFor(name: string): string {
  const words = name
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.join("-").slice(0, SLUG_MAX_CHARS).replace(/-$/, "") ?? "";
}

export function NewProject({ onClose }: { onClose(): void }): ReactNode {
  const router = useRouter();
  const [name, setName] = useState("");
  const [typedSlug, setSlug] = useState<string>();
  const slug = typedSlug ?? slugFor(name);
  const create = useAction(() => api.scopes.$post({ json: { slug, name } }), {
    inline: true,
    onDone(project) {
      onClose();
      if (confirmLeaving()) router.push(scopePath(project.slug));
    },
  });
  return (
    <Dialog title="Create project" onClose={onClose}>
      <Form onSubmit={create.run} error={create.error}>
        <p className="muted">
          A project&apos;s servers are shared with its members. Each member also keeps their own servers there, unless
          the project has one of the same name.
        </p>
        <TextField label="Name" value={name} onChange={setName} error={create.fields.name} />
        <TextField
          label="Slug"
          mono
          value={slug}
          onChange={setSlug}
          error={create.fields.slug}
          hint="Used in URLs and commands. It cannot be changed later."
        />
        <SubmitRow pending={create.pending}>Create project</SubmitRow>
      </Form>
    </Dialog>
  );
}
