"use client";
import { LogOut, Plus, Trash2, UserPlus, Users } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { ProjectRole } from "../../../../server/domain/people.ts";
import { type Answer, scopeApi } from "../../../client/api.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button, IconButton } from "../../../components/button.tsx";
import { ConfirmRequest } from "../../../components/dialog.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { Table } from "../../../components/table.tsx";
import { AuditLog } from "../../../team/audit-log.tsx";
import { InviteDialog } from "../../../team/invite-dialog.tsx";
import { PersonCell } from "../../../team/person-cell.tsx";
import { ProjectRoleSelect } from "../../../team/project-role-select.tsx";
import { AddMember } from "./add-member.tsx";
import "./members.css";

type Member = Answer<typeof scopeApi.members.$get>["members"][number];

const memberApi = scopeApi.members[":person"];

export default function MembersPage(): ReactNode {
  const { isAdmin } = useSession();
  const { slug, isProject, canManage } = useScope();
  const [dialog, setDialog] = useState<"add" | "invite">();
  const onClose = (): void => setDialog(undefined);
  if (!isProject)
    return (
      <Page title="Members">
        <Empty icon={Users} title="Your own servers have no members">
          Create a project to share servers with others.
        </Empty>
      </Page>
    );
  return (
    <Page
      title="Members"
      description="They share this project's servers, each with their own secrets. Admins manage every project."
      actions={
        <>
          {canManage && (
            <Button variant={isAdmin ? "secondary" : "primary"} icon={Plus} onClick={() => setDialog("add")}>
              Add member
            </Button>
          )}
          {isAdmin && (
            <Button variant="primary" icon={UserPlus} onClick={() => setDialog("invite")}>
              Invite
            </Button>
          )}
        </>
      }
    >
      <Members />
      {canManage && (
        <Section title="Audit log" description="Changes to this project's members, keys, secrets and configuration.">
          <AuditLog key={slug} scope={slug} />
        </Section>
      )}
      {dialog === "add" && <AddMember onClose={onClose} />}
      {dialog === "invite" && <InviteDialog slug={slug} onClose={onClose} />}
    </Page>
  );
}

function Members(): ReactNode {
  const router = useRouter();
  const me = useSession().person;
  const { slug: scope, canManage } = useScope();
  const members = useApi(["members", scope], ["people"], () => scopeApi.members.$get({ param: { scope } }));
  const [removing, setRemoving] = useState<Member>();
  const setRole = useAction(({ person, role }: { person: string; role: ProjectRole }) =>
    memberApi.$put({ param: { scope, person }, json: { role } }),
  );
  const roleCell = ({ id, name, role }: Member): ReactNode =>
    canManage ? (
      <div className="members-role">
        <ProjectRoleSelect of={name} value={role} onChange={(role) => setRole.run({ person: id, role })} />
      </div>
    ) : (
      <Badge>{role}</Badge>
    );
  const removeCell = (member: Member): ReactNode =>
    member.id === me.id ? (
      <IconButton icon={LogOut} label="Leave the project" onClick={() => setRemoving(member)} />
    ) : (
      canManage && <IconButton icon={Trash2} label={`Remove ${member.name}`} onClick={() => setRemoving(member)} />
    );
  const isLeaving = removing?.id === me.id;
  return (
    <>
      <Loaded query={members}>
        {({ members }) => (
          <Table
            label="Members"
            rows={members.toSorted((a, b) => a.name.localeCompare(b.name))}
            rowKey={({ id }) => id}
            columns={[
              {
                header: "Person",
                kind: "main",
                cell: ({ name, email, accountRole, joined }) => (
                  <PersonCell {...{ name, email }}>
                    {accountRole !== "member" && <Badge tone="accent">{accountRole}</Badge>}
                    {!joined && <Badge tone="warning">not joined yet</Badge>}
                  </PersonCell>
                ),
              },
              { header: "Role", cell: roleCell },
              { header: "Actions", kind: "actions", cell: removeCell },
            ]}
          />
        )}
      </Loaded>
      {removing && (
        <ConfirmRequest
          title={isLeaving ? "Leave the project?" : `Remove ${removing.name}?`}
          confirmLabel={isLeaving ? "Leave" : "Remove"}
          request={() => memberApi.$delete({ param: { scope, person: removing.id } })}
          onDone={isLeaving ? () => router.push("/") : undefined}
          onClose={() => setRemoving(undefined)}
        >
          {removing.accountRole === "member"
            ? `Access ends at once, and ${isLeaving ? "your" : "their"} keys for this project are revoked for good.`
            : "An admin still manages every project, member or not."}
        </ConfirmRequest>
      )}
    </>
  );
}
