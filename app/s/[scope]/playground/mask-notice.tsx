import type { ReactNode } from "react";
import { MASK } from "../../../../server/domain/secrets.ts";
import { inWords } from "../../../../server/domain/text.ts";
import { Notice } from "../../../components/notice.tsx";
import type { Draft } from "./use-draft.ts";

const LINES_NAMED_MAX = 5;

/** A trace holds dots in place of each secret, and a server must not be sent those. */
export function MaskNotice({ draft, canReplay }: { draft: Draft; canReplay: boolean }): ReactNode {
  const lines = draft.code.split("\n").flatMap((line, index) => (line.includes(MASK) ? [`on line ${index + 1}`] : []));
  const places = [...lines.slice(0, LINES_NAMED_MAX), ...(draft.args.includes(MASK) ? ["in the arguments"] : [])];
  return (
    <Notice tone="warning" title={`A secret is missing ${inWords(places)}`}>
      {MASK} only marks where it was, because a trace keeps no secrets. Type the value in its place to run the script
      live.{canReplay && " A replay works without it."}
    </Notice>
  );
}
