import { type ReactNode, useState } from "react";
import type { ProjectRole } from "../../server/domain/people.ts";
import { OWN_SCOPE } from "../../server/domain/scope.ts";
import { type Answer, api } from "../client/api.ts";
import { useSession } from "../client/session.ts";
import { useAction } from "../client/use-api.ts";
import { Button } from "../components/button.tsx";
import { CodeBlock } from "../components/code-block.tsx";
import { Dialog } from "../components/dialog.tsx";
import { Select, TextField } from "../components/field.tsx";
import { Form, SubmitRow } from "../components/form.tsx";
import { ProjectRoleSelect } from "./project-role-select.tsx";
import { ACCOUNT_ROLE_OPTIONS, ADMIN_POWERS } from "./roles.ts";

export function InvitationDialog({
  invitation,
  onClose,
}: {
  invitation: Answer<typeof api.people.$post>;
  onClose(): void;
}): ReactNode {
  const title = invitation.kind === "invitation" ? "Invitation link" : "Reset link";
  return (
    <Dialog title={title} onClose={onClose}>
      <p className="muted">
        Toolyard sends no mail, so pass this to {invitation.person.email} yourself. It works once, until{" "}
        {new Date(invitation.expiresAt).toLocaleString()}, and is not shown again.
      </p>
      <CodeBlock label={title} code={invitation.url} />
      <div className="row end">
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

export function InviteDialog({ slug = "", onClose }: { slug?: string; onClose(): void }): ReactNode {
  const projects = useSession().scopes.filter((scope) => scope.slug !== OWN_SCOPE);
  const [email, setEmail] = useState("");
  const [role, setRole] = useState<"member" | "admin">("member");
  const [project, setProject] = useState(slug);
  const [projectRole, setProjectRole] = useState<ProjectRole>("viewer");
  const invite = useAction(
    () => api.people.$post({ json: { email, role, project: project || undefined, projectRole } }),
    { inline: true },
  );
  if (invite.result) return <InvitationDialog invitation={invite.result} onClose={onClose} />;
  return (
    <Dialog title="Invite a person" onClose={onClose}>
      <Form onSubmit={invite.run} error={invite.error}>
        <TextField label="Email" type="email" value={email} onChange={setEmail} error={invite.fields.email} />
        <Select
          label="Account"
          options={ACCOUNT_ROLE_OPTIONS}
          value={role}
          onChange={(role) => setRole(role)}
          hint={role === "admin" ? ADMIN_POWERS : "Reaches only the projects that they are added to."}
        />
        {projects.length > 0 && (
          <Select
            label="Project"
            options={[
              { value: "", label: "None yet" },
              ...projects.map(({ slug, name }) => ({ value: slug, label: name })),
            ]}
            value={project}
            onChange={setProject}
          />
        )}
        {project && <ProjectRoleSelect value={projectRole} onChange={setProjectRole} />}
        <SubmitRow pending={invite.pending}>Create link</SubmitRow>
      </Form>
    </Dialog>
  );
}
