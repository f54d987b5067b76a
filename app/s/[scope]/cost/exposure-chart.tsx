import type { ReactNode } from "react";
import type { Figures } from "../../../../server/tools/cost/cost-reports.ts";
import { type Exposure, EXPOSURES } from "../../../../server/domain/exposure.ts";
import { type Column, Table } from "../../../components/table.tsx";
import { TokenBar, TokensNow } from "./token-bar.tsx";
import type { Client } from "./use-cost.ts";

export interface ChartRow {
  key: string;
  label: ReactNode;
  figures: Figures;
  client: Client;
  chosen?: Exposure;
  /** Its tools are not known, so neither is what declaring them would cost. */
  isUnlisted?: boolean;
  /** Against what is saved. */
  change?: number;
}

/** Each row's tokens now, then under the four exposures side by side, on one scale. */
export function ExposureChart({
  label,
  heading,
  rows,
}: {
  label: string;
  heading: string;
  rows: ChartRow[];
}): ReactNode {
  const scale = Math.max(...rows.flatMap(({ figures, client }) => EXPOSURES.map((one) => figures.under[one][client])));
  const columns: Column<ChartRow>[] = [
    { header: heading, cell: (row) => row.label },
    {
      header: "Now",
      kind: "number",
      cell: ({ figures, client, change }) => <TokensNow tokens={figures.now[client]} change={change} />,
    },
    ...EXPOSURES.map((exposure) => ({
      header: exposure,
      cell: ({ figures, client, chosen, isUnlisted }: ChartRow) =>
        isUnlisted && exposure === "direct" ? (
          <span className="hint">not known</span>
        ) : (
          <TokenBar
            tokens={figures.under[exposure][client]}
            scale={scale}
            tone={exposure}
            isChosen={chosen && chosen === exposure}
          />
        ),
    })),
  ];
  return (
    <div className="cost-chart">
      <Table label={label} rows={rows} rowKey={({ key }) => key} columns={columns} />
    </div>
  );
}
