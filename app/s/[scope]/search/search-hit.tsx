import type { ReactNode } from "react";
import { revealInvisible } from "../../../../server/domain/invisible.ts";
import type { SearchField, SearchReason } from "../../../../server/tools/search/searchable.ts";
import type { Answer, scopeApi } from "../../../client/api.ts";
import { serverPath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { Badge } from "../../../components/badge.tsx";
import { Link } from "../../../components/link.tsx";

type Hit = Answer<typeof scopeApi.search.$get>["hits"][number];

const FIELDS: Record<SearchField, string> = {
  name: "name",
  server: "server's name",
  summary: "summary",
  description: "description",
  parameters: "parameters",
  serverDescription: "server's description",
};
const list = new Intl.ListFormat("en-GB");
const twoPlaces = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

function explain({ how, word, term, fields, points }: SearchReason): string {
  const where = `in the ${list.format(fields.map((field) => FIELDS[field]))}`;
  switch (how) {
    case "exact":
      return word === term ? `“${word}” is ${where}` : `“${word}” matches “${term}” ${where}`;
    case "synonym":
      return `“${word}” is another word for “${term}” ${where}`;
    case "translation":
      return `“${word}” translates to “${term}” ${where}`;
    case "compound":
      return `“${word}” matches “${term}” ${where}, split or joined`;
    case "initials":
      return `“${word}” is part of a phrase whose initials are “${term}” ${where}`;
    case "prefix":
      return `“${word}” starts like “${term}” ${where}`;
    case "typo":
      return `“${word}” is a typing slip away from “${term}” ${where}`;
    case "exact-name":
      return "The query is this tool's name";
    case "name-coverage":
      return `The query covers “${term}” of its name`;
    case "server-topic":
      return "Its server's tools, taken together, match the query";
    case "action":
      return points > 0 ? "Its name's verb suits the query" : "Its name's verb makes a change that was not asked for";
    case "use":
      return "You called it after a query like this";
    case "meaning":
      return points > 0 ? "It is close in meaning" : "It is far in meaning";
  }
}

/** `scale` is the points of a full bar. */
export function SearchHit({ hit, rank, scale }: { hit: Hit; rank: number; scale: number }): ReactNode {
  const { slug } = useScope();
  const { server, tool, name, exposure, description, score, reasons } = hit;
  return (
    <li className="stack tight" aria-label={name}>
      <div className="row">
        <span className="muted">{rank}.</span>
        {server ? (
          <Link className="link mono prose" href={serverPath(slug, server, { tool })}>
            {name}
          </Link>
        ) : (
          <span className="mono prose">{name}</span>
        )}
        <Badge tone={exposure}>{exposure}</Badge>
        <strong className="number search-score">{twoPlaces.format(score)} points</strong>
      </div>
      <p className="muted search-description">{revealInvisible(description)}</p>
      <ul className="search-reasons" aria-label="Why it ranked">
        {reasons.map((reason, index) => (
          <li key={index} data-tone={reason.points < 0 ? "danger" : "accent"}>
            <span className="search-points">
              {reason.points < 0 ? "−" : "+"}
              {twoPlaces.format(Math.abs(reason.points))}
            </span>
            <span className="search-weight">
              <span style={{ width: `${(100 * Math.abs(reason.points)) / scale}%` }} />
            </span>
            <span className="prose">{explain(reason)}</span>
          </li>
        ))}
      </ul>
    </li>
  );
}
