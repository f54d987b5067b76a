"use client";
import type { ReactNode } from "react";
import { api } from "../client/api.ts";
import { useSession } from "../client/session.ts";
import { useApi } from "../client/use-api.ts";
import { Page } from "../components/page-frame.tsx";
import { Loaded } from "../components/states.tsx";
import { PreferencesForm } from "./preferences-form.tsx";

export default function SettingsPage(): ReactNode {
  const { version } = useSession();
  const query = useApi(["preferences"], ["settings", "status"], () => api.preferences.$get());
  return (
    <Page
      title="Settings"
      width="narrow"
      description={
        query.data && (
          <>
            For the whole installation: Toolyard {version}, with its data in{" "}
            <code className="prose">{query.data.home}</code>
          </>
        )
      }
    >
      <Loaded query={query}>
        {(preferences) => <PreferencesForm preferences={preferences} onCheck={() => void query.refetch()} />}
      </Loaded>
    </Page>
  );
}
