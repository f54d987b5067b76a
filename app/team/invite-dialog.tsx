import { type ReactNode, useState } from "react";
import type { ProjectRole } from "../../server/domain/people.ts";
import { OWN_SCOPE } from "../../server/domain/scope.ts";
import { type Answer, api, scopeApi } from "../client/api.ts";
import { useSession } from "../client/session.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { CodeBlock } from "../components/code-block.tsx";
import { Dialog } from "../components/dialog.tsx";
import { Select, TextField } from "../components/field.tsx";
import { Form, SubmitRow } from "../components/form.tsx";
import { Notice } from "../components/notice.tsx";
import { toast } from "../components/toast.tsx";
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
        {invitation.kind === "reset" && " Until it is used, their password, browsers and keys keep working."}
      </p>
      <CodeBlock label={title} code={invitation.url} />
      <SubmitRow onClick={onClose}>Done</SubmitRow>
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
  const people = useApi(["people"], ["people"], () => api.people.$get()).data?.people;
  const existing = invite.pending ? undefined : people?.find((person) => person.email === email.trim().toLowerCase());
  const joinable = projects.find(
    (one) => one.slug === project && !existing?.projects.some((held) => held.slug === project),
  );
  const add = useAction(
    (person: string) =>
      scopeApi.members[":person"].$put({ param: { scope: project, person }, json: { role: projectRole, isNew: true } }),
    {
      inline: true,
      onDone: ({ person }) => (onClose(), toast(`Added ${person.name} to ${joinable?.name ?? project}.`)),
    },
  );
  if (invite.result) return <InvitationDialog invitation={invite.result} onClose={onClose} />;
  return (
    <Dialog title="Invite a person" onClose={onClose}>
      <Form
        onSubmit={() => (existing ? add.run(existing.id) : invite.run())}
        error={existing ? add.error : invite.error}
      >
        <TextField
          label="Email"
          type="email"
          value={email}
          onChange={setEmail}
          error={existing ? undefined : invite.fields.email}
        />
        {existing ? (
          <Notice>
            {existing.name} has an account already
            {joinable ? ", so you can add them without a link." : project ? ", and is in this project." : "."}
            {!existing.joined && " They have not joined yet. Their row under Team makes a new invitation link."}
          </Notice>
        ) : (
          <Select
            label="Account"
            options={ACCOUNT_ROLE_OPTIONS}
            value={role}
            onChange={(role) => setRole(role)}
            hint={role === "admin" ? ADMIN_POWERS : "Reaches only the projects that they are added to."}
          />
        )}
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
        <SubmitRow pending={invite.pending || add.pending} disabled={existing && !joinable}>
          {existing ? "Add to the project" : "Create link"}
        </SubmitRow>
      </Form>
    </Dialog>
  );
}
