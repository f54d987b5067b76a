import type { Person } from "../../domain/people.ts";
import { type Scope, slugOf } from "../../domain/scope.ts";
import type { AuditRow } from "../../store/account-rows.ts";
import type { Foundation } from "../../store/foundation.ts";
import { readRecordClock } from "../../store/record-clock.ts";

const RETENTION_DAYS = 400;
/** Counted apart, so that a stranger's failed attempts cannot push out what was done. */
const EVENTS_MAX = { done: 200_000, refused: 20_000 };
const TEXT_MAX_CHARS = 400;
const ROUTINE_GAP_MS = 7 * 24 * 3_600_000;

export interface AuditEntry {
  person: Person | undefined;
  via: string;
  address: string | undefined;
  /** A sentence about a named thing. */
  action: string;
  detail?: string;
  refused?: boolean;
  scope?: Scope;
  /** A machine repeats it all day, so it is logged once a week for each credential and address. */
  isRoutine?: boolean;
}

export function nameAndEmail({ name, email }: Person): string {
  return email === null ? name : `${name} <${email}>`;
}

/**
 * Who did what, and when. It holds names of things, never their values. Only the installation's secrets and
 * gateway keys are masked in it: anybody could blank a name by storing that name as a secret of their own.
 */
export class AuditLog {
  readonly #parts: Omit<Foundation, "settings">;

  constructor(parts: Omit<Foundation, "settings">) {
    this.#parts = parts;
  }

  /** Never rejects: what it records has already happened. */
  async record(entry: AuditEntry): Promise<void> {
    const { person, via, address, action, detail = "", refused = false, scope, isRoutine } = entry;
    const masker = this.#parts.masker.of("");
    // A line may quote any text of a request, and PostgreSQL would refuse it for a NUL.
    const shown = (text: string): string => masker.mask(text, TEXT_MAX_CHARS).replaceAll("\0", "\uFFFD");
    const event = {
      who: person ? nameAndEmail(person) : "Unknown",
      via,
      address: address ?? null,
      action: shown(action),
      detail: shown(detail),
      refused,
      scopeId: scope?.kind === "project" ? scope.id : null,
      project: slugOf(scope),
    };
    await this.#parts.store.accounts
      .addAuditEvent(event, isRoutine ? new Date(Date.now() - ROUTINE_GAP_MS) : undefined)
      .catch((err: unknown) => this.#parts.log.error({ err, event }, "Could not write to the audit log"));
  }

  list(filter: { scopeId?: string; before?: number; limit: number }): Promise<AuditRow[]> {
    return this.#parts.store.accounts.auditEvents(filter);
  }

  async prune({ days = RETENTION_DAYS, max = EVENTS_MAX } = {}): Promise<void> {
    const since = new Date((await readRecordClock(this.#parts.store))(days));
    await this.#parts.store.accounts.pruneAuditEvents({ refused: false, keep: max.done, since });
    await this.#parts.store.accounts.pruneAuditEvents({ refused: true, keep: max.refused, since });
  }
}
