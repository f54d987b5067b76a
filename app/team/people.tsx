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
import { InvitationDialog } from "./invite-dialog.tsx";
import { PersonCell } from "./person-cell.tsx";
import { ADMIN_POWERS } from "./roles.ts";

type Row = Answer<typeof api.people.$get>["people"][number];

const personApi = api.people[":person"];

export function People(): ReactNode {
  const me = useSession().person;
  const people = useApi(["people"], ["people"], () => api.people.$get());
  const [asking, setAsking] = useState<{ about: "remove" | "promote"; row: Row }>();
  const onClose = (): void => setAsking(undefined);
  const change = useAction(({ id, ...json }: { id: string; role?: "member" | "admin"; email?: string }) =>
    personApi.$patch({ param: { person: id }, json }),
  );
  const invite = useAction((person: string) => personApi.link.$post({ param: { person } }));
  const cancelInvitation = useAction((person: string) => personApi.link.$delete({ param: { person } }));

  const actions = (row: Row): ReactNode =>
    row.role !== "owner" &&
    row.id !== me.id && (
      <Menu label={`Actions for ${row.name}`} trigger={<Ellipsis />}>
        <MenuItem onClick={() => invite.run(row.id)}>
          {row.joined ? "Make a reset link" : "Make a new invitation link"}
        </MenuItem>
        {row.link && <MenuItem onClick={() => cancelInvitation.run(row.id)}>Cancel the link</MenuItem>}
        {row.role === "admin" ? (
          <MenuItem onClick={() => change.run({ id: row.id, role: "member" })}>Make member</MenuItem>
        ) : (
          <MenuItem onClick={() => setAsking({ about: "promote", row })}>Make admin</MenuItem>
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
      {asking?.about === "promote" && (
        <ConfirmRequest
          title={`Make ${asking.row.name} an admin?`}
          confirmLabel="Make admin"
          request={() => personApi.$patch({ param: { person: asking.row.id }, json: { role: "admin" } })}
          onClose={onClose}
        >
          {ADMIN_POWERS}
        </ConfirmRequest>
      )}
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

function stateOf({ joined, link }: Row): ReactNode {
  if (link) return <StatusDot tone="warning">{link.kind === "invitation" ? "Invited" : "Reset link open"}</StatusDot>;
  return <StatusDot tone={joined ? "success" : "neutral"}>{joined ? "Joined" : "Needs a link"}</StatusDot>;
}
