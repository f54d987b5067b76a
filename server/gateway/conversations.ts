import { LRUCache } from "lru-cache";
import type { Caller } from "../domain/people.ts";
import type { ScopeView } from "../tools/catalog/scope-view.ts";
import type { UsualTool } from "../tools/presentation/codemode-description.ts";
import { type Offer, usualToolsThatFit } from "../tools/presentation/gateway-tools.ts";
import type { ClientSession, SessionState } from "./client-session.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";
import { remembered } from "../domain/objects.ts";

/** No provider keeps a prompt cached for longer. */
const STATELESS_IDLE_MS = 3_600_000;
const STATELESS_MAX = 2000;
const CANDIDATES_MAX = 20;

export type ConversationParts = ToolsParts<"usage" | "shapes" | "masker">;

type Chosen = NonNullable<SessionState["usualTools"]>;

/** What each client's model has been told about tools. A client without sessions counts as one until it falls silent. */
export class Conversations {
  readonly #parts: ConversationParts;
  readonly #stateless = new LRUCache<string, Chosen>({
    max: STATELESS_MAX,
    ttl: STATELESS_IDLE_MS,
    updateAgeOnGet: true,
  });
  readonly #shown = new WeakMap<ClientSession, Map<string, string | undefined>>();

  constructor(parts: ConversationParts) {
    this.#parts = parts;
  }

  /** Chosen once, because a description that changes breaks the prompt cache. A tool that is hidden since then is gone. */
  usualTools(caller: Caller, session: ClientSession | undefined, view: ScopeView, offer: () => Offer): UsualTool[] {
    let chosen = this.#chosen(caller, session);
    if (!chosen) {
      const candidates = this.#parts.usage
        .usualTools(caller)
        .slice(0, CANDIDATES_MAX)
        .flatMap((name) => {
          const tool = visibleTool(view, name);
          const type = tool && this.#parts.shapes.typeOf(caller, tool);
          // A field's name could be a secret.
          return tool ? [{ tool, resultType: type && this.#parts.masker.of(caller.person.id).mask(type) }] : [];
        });
      chosen = usualToolsThatFit(offer(), candidates).map(({ tool, resultType }) => ({
        name: tool.scriptName,
        resultType,
      }));
      if (session) session.update({ usualTools: chosen });
      else this.#stateless.set(statelessId(caller), chosen);
    }
    return chosen.flatMap(({ name, resultType }) => {
      const tool = visibleTool(view, name);
      return tool ? [{ tool, resultType }] : [];
    });
  }

  /** For a script to add to. Without a session, the next script may come from another conversation, so nothing is kept. */
  shownTools(caller: Caller, session: ClientSession | undefined): Map<string, string | undefined> {
    const first = (): Map<string, string | undefined> =>
      new Map(this.#chosen(caller, session)?.map(({ name, resultType }) => [name, resultType]));
    return session ? remembered(this.#shown, session, first) : first();
  }

  #chosen(caller: Caller, session: ClientSession | undefined): Chosen | undefined {
    return session ? session.state.usualTools : this.#stateless.get(statelessId(caller));
  }
}

function visibleTool(view: ScopeView, name: string): UsualTool["tool"] | undefined {
  const tool = view.find(name);
  return tool?.scriptName === name && tool.exposure !== "direct" ? tool : undefined;
}

function statelessId({ person, scopeId, key, folder }: Caller): string {
  return `${person.id} ${scopeId} ${key?.id} ${folder}`;
}
