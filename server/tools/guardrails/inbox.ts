import { z } from "zod";
import { ANSWERED_VIA, type ApprovalAnswer, CHOICES, type PendingApproval } from "../../domain/approvals.ts";
import type { Documents } from "../../store/documents.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";

const ANSWER_KEPT_MS = 3_600_000;
const SESSION_APPROVAL_MS = 24 * 3_600_000;

const PENDING = defineKind({
  name: "approval",
  schema: z.object({
    userId: z.string(),
    approval: anyObject<PendingApproval>(),
    /** The id of the session approval that "approve for this session" would give. */
    grantId: z.string().optional(),
  }),
  owner: "person",
  topic: "approvals",
});

/** By an approval's id, or by a session approval's, which names a session and a tool. */
const ANSWERS = defineKind({
  name: "approval-answer",
  schema: z.object({
    choice: z.enum(CHOICES),
    reason: z.string().optional(),
    by: z.string().optional(),
    via: z.enum(ANSWERED_VIA).optional(),
  }),
  owner: "person",
});

export type Answered = ValueOf<typeof ANSWERS>;

/** What the audit log says of an answer. It names no argument. */
export function describeAnswer(
  { server, tool, hasSession, traceId }: PendingApproval,
  { choice }: ApprovalAnswer,
): { action: string; detail: string } {
  const call = `a call to ${tool}${server ? ` of the server ${server}` : ""}`;
  const lasting = choice === "session" && hasSession ? ", for the whole session" : "";
  return { action: `${choice === "deny" ? "Denied" : "Approved"} ${call}${lasting}`, detail: `Trace ${traceId}` };
}

/** Pending approvals and their answers. They are in the database, so that any replica can answer for any other. */
export class Inbox {
  readonly #store: Store;
  readonly #pending: Documents<typeof PENDING>;
  readonly #answers: Documents<typeof ANSWERS>;

  constructor(store: Store) {
    this.#store = store;
    this.#pending = store.documents(PENDING);
    this.#answers = store.documents(ANSWERS);
  }

  /** Calls do not outlive their process, so what a killed one left can never be released. */
  async clear(): Promise<void> {
    await this.#pending.deleteAll({});
  }

  /** Oldest first. */
  async list(userId: string): Promise<PendingApproval[]> {
    const stored = await this.#pending.all({ userId });
    return [...stored.values()].map(({ approval }) => approval).sort((a, b) => a.askedAt - b.askedAt);
  }

  async add(userId: string, approval: PendingApproval, sessionApprovalId?: string): Promise<void> {
    const stored = { userId, approval, grantId: sessionApprovalId };
    await this.#pending.put(approval.id, stored, { userId, expiresAt: new Date(approval.expiresAt) });
  }

  answers(ids: readonly string[]): Promise<Map<string, Answered>> {
    return this.#answers.getMany(ids);
  }

  /**
   * Only the first answer counts; it alone resolves to the approval. Without an answer, it withdraws the question.
   * The call may run as soon as the answer is stored, so `record` is awaited before that.
   */
  async settle(
    userId: string,
    id: string,
    answer?: Answered,
    record?: (approval: PendingApproval) => Promise<void>,
  ): Promise<PendingApproval | undefined> {
    const lasting = (ms: number): { userId: string; expiresAt: Date } => ({
      userId,
      expiresAt: new Date(Date.now() + ms),
    });
    const settled = await this.#store.withLock(`approval ${id}`, async () => {
      const stored = await this.#pending.get(id);
      if (stored?.userId !== userId) return undefined;
      await record?.(stored.approval);
      const sessionApprovalId = answer?.choice === "session" ? stored.grantId : undefined;
      if (answer) await this.#answers.put(id, answer, lasting(ANSWER_KEPT_MS));
      if (answer && sessionApprovalId) await this.#answers.put(sessionApprovalId, answer, lasting(SESSION_APPROVAL_MS));
      return (await this.#pending.delete(id)) ? stored.approval : undefined;
    });
    // An expired question leaves the list without being deleted, and open pages must hear of that too.
    if (!settled && !answer) this.#store.changes.announce({ topic: "approvals", userId });
    return settled;
  }
}
