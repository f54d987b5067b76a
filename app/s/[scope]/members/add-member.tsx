import { type ReactNode, useState } from "react";
import type { ProjectRole } from "../../../../server/domain/people.ts";
import { scopeApi } from "../../../client/api.ts";
import { useScope } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { Dialog } from "../../../components/dialog.tsx";
import { TextField } from "../../../components/field.tsx";
import { Form, SubmitRow } from "../../../components/form.tsx";
import { ProjectRoleSelect } from "../../../team/project-role-select.tsx";

export function AddMember({ onClose }: { onClose(): void }): ReactNode {
  const { slug: scope } = useScope();
  const [email, setEmail] = useState("");
  const [role, setRole] = useState<ProjectRole>("viewer");
  const add = useAction(
    () =>
      scopeApi.members[":person"].$put({
        param: { scope, person: encodeURIComponent(email.trim()) },
        json: { role, isNew: true },
      }),
    { inline: true, onDone: onClose },
  );
  return (
    <Dialog title="Add a member" onClose={onClose}>
      <Form onSubmit={add.run} error={add.error}>
        <TextField
          label="Email"
          type="email"
          hint="They must already have an account here."
          value={email}
          onChange={setEmail}
        />
        <ProjectRoleSelect value={role} onChange={setRole} />
        <SubmitRow disabled={!email.includes("@")} pending={add.pending}>
          Add
        </SubmitRow>
      </Form>
    </Dialog>
  );
}
