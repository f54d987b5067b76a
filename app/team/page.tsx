"use client";
import { UserPlus, Users } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useSession } from "../client/session.ts";
import { useQueryParam } from "../client/use-query-param.ts";
import { Button } from "../components/button.tsx";
import { Page } from "../components/page-frame.tsx";
import { Empty } from "../components/states.tsx";
import { Tabs } from "../components/tabs.tsx";
import { AuditLog } from "./audit-log.tsx";
import { InviteDialog } from "./invite-dialog.tsx";
import { People } from "./people.tsx";
import { SignInProviders } from "./sign-in-providers.tsx";

const TABS = [
  { value: "people", label: "People" },
  { value: "providers", label: "Sign-in providers" },
  { value: "audit", label: "Audit log" },
];

export default function TeamPage(): ReactNode {
  const { isAdmin } = useSession();
  const [tab, setTab] = useQueryParam("tab", "people");
  const [isInviting, setInviting] = useState(false);
  if (!isAdmin)
    return (
      <Page title="Team">
        <Empty icon={Users} title="Only admins manage the team">
          The people of each of your projects are on its Members page.
        </Empty>
      </Page>
    );
  return (
    <Page
      title="Team"
      description="Everybody who can sign in to this Toolyard."
      actions={
        <Button variant="primary" icon={UserPlus} onClick={() => setInviting(true)}>
          Invite
        </Button>
      }
    >
      <Tabs label="Team" tabs={TABS} value={tab} onChange={setTab}>
        {tab === "providers" ? <SignInProviders /> : tab === "audit" ? <AuditLog /> : <People />}
      </Tabs>
      {isInviting && <InviteDialog onClose={() => setInviting(false)} />}
    </Page>
  );
}
