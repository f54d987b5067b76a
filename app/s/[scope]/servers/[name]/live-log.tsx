import { ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import { serverApi } from "../../../../client/api.ts";
import { useApi } from "../../../../client/use-api.ts";
import { LogView } from "../../../../components/log-view.tsx";
import { Empty, Loaded } from "../../../../components/states.tsx";
import { useServer } from "./server-context.ts";

export function LiveLog(): ReactNode {
  const { param } = useServer();
  const query = useApi(["log", param], ["log", "status"], () => serverApi.log.$get({ param, query: {} }));
  return (
    <Loaded query={query}>
      {({ lines }) =>
        lines.length > 0 ? (
          <LogView lines={lines} />
        ) : (
          <Empty icon={ScrollText} title="Nothing is logged yet">
            The server&apos;s stderr and log messages appear here as they come.
          </Empty>
        )
      }
    </Loaded>
  );
}
