import { Ellipsis } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Answer, api } from "../client/api.ts";
import { useSession } from "../client/session.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Badge, StatusDot } from "../components/badge.tsx";
import { ConfirmRequest } from "../components/dialog.tsx";
import { Menu, MenuItem } from "../components/menu.tsx";
import { Notice } from "../components/notice.tsx";
import { Loaded } from "../components/states.tsx";
import { SteadyButton } from "../components/steady-button.tsx";
import { Table } from "../components/table.tsx";
import { toast } from "../components/toast.tsx";
import { InvitationDialog } from "./invite-dialog.tsx";
import { PersonCell } from "./person-cell.tsx";
import { ADMIN_POWERS } from "./roles.ts";

type Row = Answer<typeof api.people.$get>["people"][number];

const personApi = api.people[":person"];

export function People(): ReactNode {
  const me = useSession().person;
  const people = useApi(["people"], ["people"], () => api.people.$get());
  const [asking, setAsking] = useState<{ about: "remove" | "admin" | "member"; row: Row }>();
  const onClose = (): void => setAsking(undefined);
  const change = useAction(({ id, ...json }: { id: string; email?: string }) =>
    personApi.$patch({ param: { person: id }, json }),
  );
  const invite = useAction((person: string) => personApi.link.$post({ param: { person } }));
  const cancelInvitation = useAction(({ id }: Row) => personApi.link.$delete({ param: { person: id } }), {
    onDone: (_, { joined }) =>
      toast(
        `The link is cancelled.${joined ? "" : " Until you remove the account, a sign-in provider can still let them in."}`,
      ),
  });

  const actions = (row: Row): ReactNode =>
    row.role !== "owner" &&
    row.id !== me.id && (
      <Menu label={`Actions for ${row.name}`} trigger={<Ellipsis />}>
        <MenuItem onClick={() => invite.run(row.id)}>
          {row.joined ? "Make a reset link" : "Make a new invitation link"}
        </MenuItem>
        {row.link && <MenuItem onClick={() => cancelInvitation.run(row)}>Cancel the link</MenuItem>}
        {row.role === "admin" ? (
          <MenuItem onClick={() => setAsking({ about: "member", row })}>Make member</MenuItem>
        ) : (
          <MenuItem onClick={() => setAsking({ about: "admin", row })}>Make admin</MenuItem>
        )}
        <MenuItem onClick={() => setAsking({ about: "remove", row })}>Remove</MenuItem>
      </Menu>
    );

  return (
    <>
      <Loaded query={people}>
        {({ people }) => (
          <>
            {people.map(
              ({ id, name, email, askedEmail }) =>
                askedEmail && (
                  <Notice
                    key={id}
                    tone="warning"
                    title={`${name} (${email}) asks for the email ${askedEmail}`}
                    action={
                      <>
                        <SteadyButton onClick={() => change.run({ id, email: askedEmail })}>Confirm</SteadyButton>
                        <SteadyButton onClick={() => change.run({ id, email: email ?? undefined })}>
                          Decline
                        </SteadyButton>
                      </>
                    }
                  >
                    Confirm it only if you know that it is theirs.
                  </Notice>
                ),
            )}
            <Table
              label="People"
              rows={people}
              rowKey={({ id }) => id}
              columns={[
                {
                  header: "Person",
                  kind: "main",
                  cell: ({ name, email, role }) => (
                    <PersonCell {...{ name, email }}>
                      {role !== "member" && <Badge tone="accent">{role}</Badge>}
                    </PersonCell>
                  ),
                },
                {
                  header: "Projects",
                  optional: true,
                  cell: ({ projects }) => <span className="muted">{projects.map(({ name }) => name).join(", ")}</span>,
                },
                { header: "State", cell: stateOf },
                { header: "Actions", kind: "actions", cell: actions },
              ]}
            />
          </>
        )}
      </Loaded>
      {invite.result && <InvitationDialog invitation={invite.result} onClose={invite.reset} />}
      {asking && asking.about !== "remove" && <RoleChange row={asking.row} role={asking.about} onClose={onClose} />}
      {asking?.about === "remove" && (
        <ConfirmRequest
          title={`Remove ${asking.row.name}?`}
          confirmLabel="Remove"
          request={() => personApi.$delete({ param: { person: asking.row.id } })}
          onClose={onClose}
        >
          Their access ends at once, and their own servers, secrets and keys are deleted. A project that they manage
          alone passes to you.
        </ConfirmRequest>
      )}
    </>
  );
}

function RoleChange({ row, role, onClose }: { row: Row; role: "admin" | "member"; onClose(): void }): ReactNode {
  return (
    <ConfirmRequest
      title={`Make ${row.name} ${role === "admin" ? "an" : "a"} ${role}?`}
      confirmLabel={`Make ${role}`}
      request={() => personApi.$patch({ param: { person: row.id }, json: { role } })}
      onClose={onClose}
    >
      {role === "admin"
        ? ADMIN_POWERS
        : "Their own local servers stop running on the host. Their keys for projects that they are not in, and the invitation and reset links that they made, are revoked for good."}
    </ConfirmRequest>
  );
}

function stateOf({ joined, link }: Row): ReactNode {
  if (link) return <StatusDot tone="warning">{link.kind === "invitation" ? "Invited" : "Reset link open"}</StatusDot>;
  return <StatusDot tone={joined ? "success" : "neutral"}>{joined ? "Joined" : "Needs a link"}</StatusDot>;
}
