import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { api } from "../../../client/api.ts";
import { scopePath } from "../../../client/paths.ts";
import { useAction } from "../../../client/use-api.ts";
import { Dialog } from "../../../components/dialog.tsx";
import { TextField } from "../../../components/field.tsx";
import { Form, SubmitRow } from "../../../components/form.tsx";

export function LinkFolder({ project, onClose }: { project?: string; onClose(): void }): ReactNode {
  const router = useRouter();
  const [folder, setFolder] = useState("");
  const link = useAction(() => api.links.$post({ json: { folder: folder.trim(), project } }), {
    inline: true,
    onDone({ scope }) {
      onClose();
      router.push(scopePath(scope, "files"));
    },
  });
  return (
    <Dialog title="Link a folder" onClose={onClose}>
      <Form onSubmit={link.run} error={link.error}>
        <p className="muted">
          Its .pi/mcp.json is kept in step with {project ?? "a new project, named after the folder"}. Servers that are
          already in that file wait for you to accept them.
        </p>
        <TextField
          label="Folder"
          mono
          value={folder}
          onChange={setFolder}
          error={link.fields.folder}
          hint="Its whole path, on the machine that runs Toolyard."
        />
        <SubmitRow pending={link.pending}>Link folder</SubmitRow>
      </Form>
    </Dialog>
  );
}
