import type { ReactNode } from "react";
import { type Exposure, EXPOSURES } from "../../../../../server/domain/exposure.ts";
import { Segmented } from "../../../../components/segmented.tsx";

export const EXPOSURE_MEANINGS: Record<Exposure, string> = {
  codemode: "called from scripts",
  deferred: "found by tool search",
  direct: "declared in every request",
  hidden: "cannot be seen or called",
};

const OPTIONS = EXPOSURES.map((value) => ({ value, label: value, title: EXPOSURE_MEANINGS[value] }));

export function ExposurePicker(props: {
  label: string;
  value: Exposure | undefined;
  onChange(value: Exposure): void;
  disabled: boolean;
}): ReactNode {
  return <Segmented options={OPTIONS} {...props} />;
}
