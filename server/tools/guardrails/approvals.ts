import { randomUUID } from "node:crypto";
import type { TeamParts } from "../../team/assemble-team.ts";
import type { GuardedCall } from "../catalog/call-guard.ts";
import { approvalAnswer } from "../../domain/approval-rules.ts";
import {
  type ApprovalAnswer,
  type ApprovalRecord,
  DEFAULT_WAIT_SECONDS,
  describeVerdict,
  type PendingApproval,
  type Verdict,
} from "../../domain/approvals.ts";
import { shownArguments } from "../../domain/credentials.ts";
import { ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import { digestOf } from "../../domain/pins.ts";
import { forProgram } from "../../domain/program-values.ts";
import { OWN_SCOPE, slugOf } from "../../domain/scope.ts";
import type { JsonObject } from "../../domain/tools.ts";
import { abortError, untilAborted } from "../../upstream/pending-request.ts";
import { canElicit, elicitApproval } from "./elicit-approval.ts";
import { type Answered, describeAnswer, Inbox } from "./inbox.ts";

const PENDING_PER_PERSON_MAX = 50;
const ARGUMENTS_MAX_CHARS = 1024 * 1024;
const PROGRESS_EVERY_MS = 2000;
/** Progress must rise, and the server's own reports follow ours, so ours stay close to zero. */
const PROGRESS_STEP = 1e-6;

export interface ApprovalsParts extends TeamParts<"store" | "audit" | "scopes" | "masker" | "log"> {
  /** Whether anybody could open the inbox. Not so for a command that found no server running. */
  hasInbox(): boolean;
  /** False too for the Toolyard that `toolyard stdio` started, which is not at the base URL. */
  hasPanel(): boolean;
  baseUrl(): string;
}

/** The way that a program which embeds Toolyard answers. The signal fires when the question is over. */
export type Approver = (approval: PendingApproval, signal: AbortSignal) => ApprovalAnswer | Promise<ApprovalAnswer>;

/** A call has begun to wait. `unasked` resolves if its client shows no dialog, or has closed it without an answer. */
export type WaitListener = (caller: Caller, approval: PendingApproval, unasked: Promise<void>) => void;

interface Waiter {
  /** An answer under any of these releases the call, the first before the second. */
  ids: string[];
  resolve(answer: Answered | undefined): void;
}

/** Holds the calls that a rule asks about, until their caller answers or the time is up. */
export class Approvals {
  readonly inbox: Inbox;
  approver: Approver | undefined;
  readonly #parts: ApprovalsParts;
  /** The calls that wait in this process, by person. */
  readonly #waiting = new Map<string, Set<Waiter>>();
  readonly #asking = new Set<Promise<unknown>>();
  readonly #waitListeners = new Set<WaitListener>();

  constructor(parts: ApprovalsParts) {
    this.#parts = parts;
    this.inbox = new Inbox(parts.store);
    parts.store.changes.on(["approvals"], ({ userId }) => {
      for (const [id, waiters] of this.#waiting) if ((userId ?? id) === id) this.#wake([...waiters]);
    });
  }

  onWaiting(listener: WaitListener): void {
    this.#waitListeners.add(listener);
  }

  /** Resolves when the call is approved. Every other end rejects. */
  async obtain(call: GuardedCall, args: JsonObject, rule: Verdict): Promise<void> {
    const { origin, traced, name } = call;
    const record: ApprovalRecord = (traced.approval = { rule, decision: "waiting" });
    const approval = this.#describe(call, args, rule);
    const sessionApprovalId = sessionApprovalIdOf(call, rule);
    let answer: Answered | undefined;
    try {
      const forSession =
        sessionApprovalId === undefined
          ? undefined
          : (await this.inbox.answers([sessionApprovalId])).get(sessionApprovalId);
      answer = forSession ?? (await this.#tracked(this.#ask(call, approval, sessionApprovalId)));
    } finally {
      record.waitedMs = Date.now() - approval.askedAt;
      record.decision = origin.context.signal?.aborted ? "withdrawn" : "unanswered";
    }
    if (!answer) {
      const seconds = (approval.expiresAt - approval.askedAt) / 1000;
      throw new ToolyardError(
        "forbidden",
        `${name} needs approval under ${describeVerdict(rule)}, and nobody answered within ${seconds} s. It did not run.`,
      );
    }
    const { choice, by, via, reason } = answer;
    const approved = choice === "session" && sessionApprovalId ? "approved-for-session" : "approved";
    Object.assign(record, { decision: choice === "deny" ? "denied" : approved, by, via });
    if (choice === "deny")
      throw new ToolyardError(
        "forbidden",
        `${name} was denied by the user. It did not run.${reason ? ` Reason: ${reason}` : ""}`,
      );
  }

  /** Resolves when the cancelled calls have withdrawn their questions, which other replicas would go on showing. */
  async close(): Promise<void> {
    for (const waiters of this.#waiting.values()) for (const { resolve } of waiters) resolve(undefined);
    await Promise.allSettled(this.#asking);
  }

  #tracked<T>(asking: Promise<T>): Promise<T> {
    this.#asking.add(asking);
    return asking.finally(() => this.#asking.delete(asking));
  }

  async #ask(
    call: GuardedCall,
    approval: PendingApproval,
    sessionApprovalId: string | undefined,
  ): Promise<Answered | undefined> {
    const { caller, context } = call.origin;
    const userId = caller.person.id;
    const waiters = this.#waiting.get(userId) ?? new Set<Waiter>();
    this.#assertCanAsk(call, approval, waiters.size);
    const { promise, resolve } = Promise.withResolvers<Answered | undefined>();
    const waiter = { ids: sessionApprovalId ? [approval.id, sessionApprovalId] : [approval.id], resolve };
    this.#waiting.set(userId, waiters.add(waiter));
    const over = new AbortController();
    const deadline = setTimeout(resolve, approval.expiresAt - Date.now(), undefined);
    const where = this.#parts.hasPanel() ? ` at ${this.#parts.baseUrl()}/s/${approval.scope}/approvals` : "";
    let reports = 0;
    const report = (): void =>
      context.onProgress?.({ progress: ++reports * PROGRESS_STEP, message: `${call.name} waits for approval${where}` });
    const ticker = setInterval(report, PROGRESS_EVERY_MS);
    let answer: Answered | undefined;
    try {
      const shown = { ...approval, arguments: shownArguments(approval.arguments, this.#parts.masker.of(userId)) };
      await this.inbox.add(userId, shown, sessionApprovalId);
      if (context.signal?.aborted) throw abortError(context.signal);
      report();
      this.#askElsewhere(call, approval, shown, over.signal);
      answer = await untilAborted(promise, context.signal);
    } finally {
      clearTimeout(deadline);
      clearInterval(ticker);
      over.abort();
      waiters.delete(waiter);
      if (waiters.size === 0) this.#waiting.delete(userId);
      await this.inbox.settle(userId, approval.id);
    }
    // An answer that was taken at the last moment still counts, as its giver was told.
    return (await this.inbox.answers([approval.id])).get(approval.id) ?? answer;
  }

  #assertCanAsk({ name, origin }: GuardedCall, approval: PendingApproval, waiting: number): void {
    const needs = `${name} needs approval under ${describeVerdict(approval.rule)}`;
    if (waiting >= PENDING_PER_PERSON_MAX)
      throw new ToolyardError(
        "limit_exceeded",
        `${needs}, and ${PENDING_PER_PERSON_MAX} calls wait already. Make fewer at once.`,
      );
    if (JSON.stringify(approval.arguments).length > ARGUMENTS_MAX_CHARS)
      throw new ToolyardError("limit_exceeded", `${needs}, and arguments over 1 MiB are too long to review.`);
    if (!this.#parts.hasInbox() && !this.approver && !canElicit(origin.context.client, approval))
      throw new ToolyardError("forbidden", `${needs}, and there is nobody to ask: Toolyard's panel is not running.`);
  }

  /** The client and an embedding program are asked beside the inbox. If they fail, the inbox still stands. */
  #askElsewhere(
    { origin: { caller, context } }: GuardedCall,
    approval: PendingApproval,
    shown: PendingApproval,
    over: AbortSignal,
  ): void {
    const { person, scopeId } = caller;
    const relay = (via: Answered["via"], ask: () => Promise<ApprovalAnswer | undefined>): void =>
      void ask()
        .then(async (answer) => {
          if (!answer || over.aborted) return;
          const { audit, scopes } = this.#parts;
          const who = { person, via: String(via), address: undefined, scope: scopes.get(scopeId) };
          await this.inbox.settle(person.id, approval.id, { ...answer, by: person.name, via }, () =>
            audit.record({ ...who, ...describeAnswer(approval, answer) }),
          );
        })
        .catch((err: unknown) => over.aborted || this.#parts.log.warn({ err }, "An approval could not be asked for"));
    const { client } = context;
    const { approver } = this;
    const dialog = canElicit(client, approval) ? elicitApproval(client, shown, over) : Promise.resolve(undefined);
    relay("client", () => dialog);
    const unasked = new Promise<void>(
      (resolve) => void dialog.catch(() => undefined).then((answer) => answer || over.aborted || resolve()),
    );
    for (const listener of this.#waitListeners) listener(caller, shown, unasked);
    if (approver)
      relay("program", async () => {
        try {
          return approvalAnswer.parse(await approver(forProgram(approval), over));
        } catch (err) {
          if (!over.aborted) this.#parts.log.warn({ err }, "onApproval failed");
          return { choice: "deny", reason: "The program that decides on approvals failed." };
        }
      });
  }

  #wake(waiters: Waiter[]): void {
    this.inbox.answers(waiters.flatMap(({ ids }) => ids)).then(
      (answers) => {
        for (const { ids, resolve } of waiters) {
          const answer = ids.map((id) => answers.get(id)).find(Boolean);
          if (answer) resolve(answer);
        }
      },
      (err: unknown) => this.#parts.log.warn({ err }, "Answers to approvals could not be read"),
    );
  }

  #describe({ origin, tool, trace }: GuardedCall, args: JsonObject, rule: Verdict): PendingApproval {
    const { caller, client, script } = origin;
    const askedAt = Date.now();
    return {
      id: randomUUID(),
      scope: slugOf(this.#parts.scopes.get(caller.scopeId)) ?? OWN_SCOPE,
      server: tool.server,
      tool: tool.definition.name,
      annotations: tool.definition.annotations,
      arguments: args,
      client,
      hasSession: caller.session !== undefined,
      script: script && { line: script.line },
      traceId: trace.summary.id,
      rule,
      askedAt,
      expiresAt: askedAt + (rule.waitSeconds ?? DEFAULT_WAIT_SECONDS) * 1000,
    };
  }
}

/** A yes for a session ends with any change to the tool, to where it leads, or to the rule that asked. */
function sessionApprovalIdOf({ origin, tool, destination }: GuardedCall, rule: Verdict): string | undefined {
  const { session, person, scopeId } = origin.caller;
  return session && digestOf([session, person.id, scopeId, tool.server, tool.definition, destination, rule]);
}
