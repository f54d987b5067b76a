import type { TeamParts } from "../../team/assemble-team.ts";
import type { CallGuard, GuardedCall } from "../catalog/call-guard.ts";
import type { CatalogTool } from "../catalog/catalog.ts";
import { storedApprovalRules } from "../../domain/approval-rules.ts";
import { type ApprovalRule, describeVerdict, type RuleSet, type Verdict, verdictOn } from "../../domain/approvals.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import type { JsonObject, ToolResult } from "../../domain/tools.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import { Approvals, type ApprovalsParts } from "./approvals.ts";
import { HookChain } from "./hook-chain.ts";
import { loadHookModules } from "./hook-modules.ts";
import { Pins, PINS, type PinsParts } from "./pins.ts";

/** The rules for Toolyard's own tools, by scope. */
const OWN_TOOL_RULES = defineKind({
  name: "own-tool-rules",
  schema: storedApprovalRules,
  owner: "scope",
  topic: "approvals",
});

export type GuardrailsParts = ApprovalsParts & PinsParts & TeamParts<"settings" | "reach">;

/** Hooks, approvals and pins, on the one call path. */
export class Guardrails implements CallGuard {
  readonly hooks: HookChain;
  readonly approvals: Approvals;
  readonly pins: Pins;
  readonly #store: Store;
  readonly #ownToolRules: CachedDocuments<typeof OWN_TOOL_RULES>;

  private constructor(parts: GuardrailsParts, pins: Pins, rules: CachedDocuments<typeof OWN_TOOL_RULES>) {
    this.hooks = new HookChain(parts);
    this.approvals = new Approvals(parts);
    this.pins = pins;
    this.#store = parts.store;
    this.#ownToolRules = rules;
  }

  /** Rejects when a hook module does not load: running without it would let through what it is there to stop. */
  static async load(parts: GuardrailsParts): Promise<Guardrails> {
    const modules = await loadHookModules(parts.settings.hookModules ?? []);
    const pins = new Pins(parts, await parts.store.cachedDocuments(PINS));
    const guardrails = new Guardrails(parts, pins, await parts.store.cachedDocuments(OWN_TOOL_RULES));
    if (!parts.store.isShared) await guardrails.approvals.inbox.clear();
    for (const [name, hooks] of modules) guardrails.hooks.add(name, hooks);
    parts.reach.pinWith((scope, server) => pins.pinOf(scope, server));
    return guardrails;
  }

  ownToolRules(scopeId: string): ApprovalRule[] {
    return this.#ownToolRules.get(scopeId) ?? [];
  }

  /** `change` gets the rules as they are when its turn comes. */
  setOwnToolRules(scopeId: string, change: (now: ApprovalRule[]) => ApprovalRule[]): Promise<void> {
    return this.#store.withLock(`own-tool-rules ${scopeId}`, async () => {
      await this.#ownToolRules.put(scopeId, change(this.ownToolRules(scopeId)), { scopeId });
    });
  }

  appliesTo(caller: Caller, tool: CatalogTool): boolean {
    return !this.hooks.isEmpty || this.#verdict(caller, tool) !== undefined;
  }

  async admit(call: GuardedCall, given: JsonObject): Promise<JsonObject> {
    let args = given;
    let verdict = this.#unlessDenied(call);
    if (!this.hooks.isEmpty) {
      args = await this.hooks.beforeCall(call, args);
      await call.checkAgain();
      verdict = this.#unlessDenied(call);
    }
    if (verdict) {
      await this.approvals.obtain(call, args, verdict);
      await call.trace.save(call.traced).catch((cause: unknown) => {
        const problem = `${call.name} was approved, but could not be recorded, so it did not run. ${messageOf(cause)}`;
        throw new ToolyardError("internal", problem, { cause });
      });
      await call.checkAgain();
      this.#unlessDenied(call);
    }
    return args;
  }

  release(call: GuardedCall, args: JsonObject, result: ToolResult): Promise<ToolResult> {
    return this.hooks.afterCall(call, args, result);
  }

  /** Call it once the waiting calls were cancelled. */
  async close(): Promise<void> {
    this.pins.close();
    await this.approvals.close();
  }

  /** The rule that asks, if any. Throws for one that denies. */
  #unlessDenied({ origin, tool, name, traced }: GuardedCall): Verdict | undefined {
    const rule = this.#verdict(origin.caller, tool);
    if (rule?.action !== "deny") return rule;
    traced.approval = { rule, decision: "denied-by-rule" };
    throw new ToolyardError("forbidden", `${name} is denied by ${describeVerdict(rule)}. It did not run.`);
  }

  #verdict({ person, scopeId }: Caller, tool: CatalogTool): Verdict | undefined {
    if (tool.server) return tool.verdict;
    const sets: RuleSet[] = [
      { owner: "project", rules: scopeId === person.id ? [] : this.ownToolRules(scopeId) },
      { owner: "person", rules: this.ownToolRules(person.id) },
    ];
    return verdictOn(sets, tool.definition, tool.formerNames);
  }
}
