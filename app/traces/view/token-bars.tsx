import type { ReactNode } from "react";
import { plural } from "../../../server/domain/text.ts";
import type { Tokens } from "./use-trace.ts";

type Figure = Tokens["returned"];

export function formatTokens({ tokens, estimated }: Figure): string {
  return `${estimated ? "about " : ""}${plural(tokens, "token")}`;
}

/** What the script kept out of the model's context. */
export function TokenBars({ tokens: { returned, reachedModel, tokenizer } }: { tokens: Tokens }): ReactNode {
  if (!reachedModel || returned.tokens === 0) return null;
  const keptOut = Math.floor((1 - reachedModel.tokens / returned.tokens) * 100);
  const bar = (label: string, figure: Figure, tone: string): ReactNode => (
    <>
      <span className="muted">{label}</span>
      <span
        className="trace-token-bar"
        data-tone={tone}
        style={{ width: `${(figure.tokens / Math.max(returned.tokens, reachedModel.tokens)) * 100}%` }}
      />
      <span className="number nowrap">{formatTokens(figure)}</span>
    </>
  );
  return (
    <div className="trace-tokens" role="group" aria-label="Tokens">
      {bar("Tools returned", returned, "neutral")}
      {bar("Reached the model", reachedModel, "accent")}
      <p className="hint">
        {keptOut > 0 && `The script kept ${keptOut}% out of the model's context. `}Counted with {tokenizer}.
      </p>
    </div>
  );
}
