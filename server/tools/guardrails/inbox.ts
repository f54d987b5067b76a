import type { ApprovalAnswer, ApprovalRecord, PendingApproval } from "../../domain/approvals.ts";
import type { Documents } from "../../store/documents.ts";
import type { Store } from "../../store/store.ts";

const ANSWER_KEPT_MS = 3_600_000;
const SESSION_GRANT_MS = 24 * 3_600_000;

export interface Answered extends ApprovalAnswer, Pick<ApprovalRecord, "by" | "via"> {}

interface Stored {
  userId: string;
  approval: PendingApproval;
  /** Names the session and the tool that "approve for this session" would cover. */
  grantId?: string;
}

const DECISIONS = { once: "approved", session: "approved for the session", deny: "denied" };

/** What the audit log says of an answer. It names no argument. */
export function describeAnswer(
  { server, tool, hasSession, traceId }: PendingApproval,
  { choice }: ApprovalAnswer,
): string {
  const decision = DECISIONS[choice === "session" && !hasSession ? "once" : choice];
  return `${decision}: ${server ? `${server}/` : ""}${tool}, trace ${traceId}`;
}

/** Pending approvals and their answers. They are in the database, so that any replica can answer for any other. */
export class Inbox {
  readonly #store: Store;
  readonly #pending: Documents<Stored>;
  /** By an approval's id, or by a grant's. */
  readonly #answers: Documents<Answered>;

  constructor(store: Store) {
    this.#store = store;
    this.#pending = store.documents("approval");
    this.#answers = store.documents("approval-answer");
  }

  /** Calls do not outlive their process, so what a killed one left can never be released. */
  async clear(): Promise<void> {
    for (const id of (await this.#pending.all()).keys()) await this.#pending.delete(id);
  }

  /** Oldest first. */
  async list(userId: string): Promise<PendingApproval[]> {
    const stored = await this.#pending.all({ userId });
    return [...stored.values()].map(({ approval }) => approval).sort((a, b) => a.askedAt - b.askedAt);
  }

  async add(stored: Stored): Promise<void> {
    const { userId, approval } = stored;
    await this.#pending.put(approval.id, stored, { userId, expiresAt: new Date(approval.expiresAt) });
    this.#store.changes.announce({ topic: "approvals", userId });
  }

  answers(ids: readonly string[]): Promise<Map<string, Answered>> {
    return this.#answers.getMany(ids);
  }

  /** Only the first answer counts; it alone resolves to the approval. Without an answer, it withdraws the question. */
  async settle(userId: string, id: string, answer?: Answered): Promise<PendingApproval | undefined> {
    const lasting = (ms: number): object => ({ userId, expiresAt: new Date(Date.now() + ms) });
    const settled = await this.#store.withLock(`approval ${id}`, async () => {
      const stored = await this.#pending.get(id);
      if (stored?.userId !== userId) return undefined;
      const grantId = answer?.choice === "session" ? stored.grantId : undefined;
      if (answer) await this.#answers.put(id, answer, lasting(ANSWER_KEPT_MS));
      if (answer && grantId) await this.#answers.put(grantId, answer, lasting(SESSION_GRANT_MS));
      return (await this.#pending.delete(id)) ? stored.approval : undefined;
    });
    // An expired question leaves the list without being deleted, and open pages must hear of that too.
    if (settled || !answer) this.#store.changes.announce({ topic: "approvals", userId });
    return settled;
  }
}
