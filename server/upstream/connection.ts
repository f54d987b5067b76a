import { setTimeout as sleep } from "node:timers/promises";
import type { Transport } from "@modelcontextprotocol/client";
import { ToolyardError } from "../domain/errors.ts";
import type { Masker } from "../domain/masker.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../domain/server-entry.ts";
import type { JsonObject } from "../domain/tools.ts";
import { commandOf } from "../domain/values.ts";
import { explain, httpStatusOf, isPassing, neverArrived } from "./failures.ts";
import { RETRY_DELAYS_MS, shakeHands } from "./handshake.ts";
import { explainProgram } from "./program-failures.ts";
import type { Launcher } from "./launcher.ts";
import { inProcess, type Listing, listingOf } from "./listing.ts";
import { abortError, type RequestContext, TIMER_MAX_MS, untilAborted } from "./pending-request.ts";
import { ResourceWatchers } from "./resource-watchers.ts";
import type { ServerLog } from "./server-log.ts";
import { ServerRequests } from "./server-requests.ts";
import { causeIn, errorIn } from "./stderr-cause.ts";
import { StdioTransport } from "./stdio-transport.ts";
import type { Target } from "./surroundings.ts";
import { UpstreamSession } from "./upstream-session.ts";

const BACK_OFF_START_MS = 1000;
const BACK_OFF_MAX_MS = 30_000;
const FAILURES_WAITED_FOR = 5;
/** A server that ran this long before it failed is not one that keeps crashing. */
const STEADY_MS = 30_000;
/** A short timeout is meant for requests; `npx` may need longer to start. */
const START_MIN_SECONDS = 10;
const RELIST_GAP_MS = 100;
const SECOND_PROCESS_ADVICE =
  ' Another client already runs it. If it cannot run twice, turn on "One process for each person" in its settings.';

export type ConnectionState = "stopped" | "connecting" | "connected" | "failed" | "needs-auth";

export interface ConnectionParts {
  launcher: Launcher;
  masker: Masker;
  log: ServerLog;
  shared: boolean;
  idleMs(): number;
  /** Stores a listing, and returns the copy to keep. */
  remember(listing: Listing): Promise<Listing>;
  onChange(what: "state" | "tools" | "prompts" | "resources"): void;
  /** Set for a local server of which each client session gets a process. */
  perSession?: {
    connectionFor(session: string | undefined): Connection;
    /** Whether a session has this connection to itself. */
    isOwned(): boolean;
    /** The server's other connections for this person and folder that have a process. */
    others(): Connection[];
    /** Ends a session's connection for good. */
    release(): void;
  };
}

/** Supervises one server for one person or session: starts it when it is needed, retries what is safe to, and stops it when idle. */
export class Connection {
  /** Replaced on an edit that needs no restart. */
  target: Target;
  state: ConnectionState = "stopped";
  /** Why it failed. A server that has never listed its tools keeps this while it tries again, so nobody waits for it. */
  problem: ToolyardError | undefined;
  /** Whether it has relied on a sign-in, which may since have ended elsewhere. */
  hasSentToken = false;
  listing: Listing | undefined;
  readonly log: ServerLog;
  readonly watchers = new ResourceWatchers();
  readonly #parts: ConnectionParts;
  #session: UpstreamSession | undefined;
  #starting: { ready: Promise<UpstreamSession>; abort: AbortController; since: number } | undefined;
  /** Settles when every earlier process of this server is gone. */
  #stopped: Promise<unknown>;
  #idleTimer: NodeJS.Timeout | undefined;
  #failures = 0;
  #retryAt = 0;
  #startedAt = 0;
  #firstLogLine = 0;
  #relisting: "no" | "now" | "again" = "no";
  #retired = false;
  #isUsed = false;

  constructor(
    target: Target,
    listing: Listing | undefined,
    predecessorStopped: Promise<unknown>,
    parts: ConnectionParts,
  ) {
    this.target = target;
    this.listing = listing;
    this.log = parts.log;
    this.#stopped = predecessorStopped;
    this.#parts = parts;
  }

  get name(): string {
    return this.target.server.name;
  }

  get isRunning(): boolean {
    return this.state === "connected" || this.state === "connecting";
  }

  /** Its `problem`, unless it is trying again. */
  get failure(): ToolyardError | undefined {
    return this.isRunning ? undefined : this.problem;
  }

  get isBusy(): boolean {
    return this.#session?.busy === true || this.watchers.any;
  }

  /** Its process has only been asked for lists, so it holds nobody's state and a session can take it over. */
  get isUntouched(): boolean {
    return !this.#isUsed && !this.watchers.any;
  }

  /** The connection for a request that may read or change the server's state. Throws when there is no room for one. */
  usedBy(session: string | undefined): Connection {
    const connection = this.#parts.perSession?.connectionFor(session) ?? this;
    connection.#isUsed = true;
    return connection;
  }

  /** How long the present attempt to connect has taken. */
  get connectingMs(): number {
    return this.#starting ? Date.now() - this.#starting.since : 0;
  }

  /** Starts the idle time again, at its present length. */
  resetIdleTimer(): void {
    clearTimeout(this.#idleTimer);
    const { perSession } = this.#parts;
    if (!this.#session && !perSession?.isOwned()) return;
    this.#idleTimer = setTimeout(() => {
      if (this.isBusy || this.#starting) this.#idleTimer?.refresh();
      else if (perSession?.isOwned()) perSession.release();
      else void this.stop();
    }, this.#parts.idleMs()).unref();
  }

  /** Connects unless that is pointless just now. Resolves when the attempt is over, however it went. */
  async warm(): Promise<void> {
    // A session's process has told us the tools, so no second one is started just to list them.
    const { perSession } = this.#parts;
    const [standIn = this] = this.state === "stopped" && perSession?.isOwned() === false ? perSession.others() : [];
    if (this.state !== "needs-auth") await standIn.#connected().catch(() => {});
  }

  /** Tries again if it has failed and its pause is over. It resolves at once for a server that keeps failing. */
  async retry(): Promise<void> {
    if (this.state !== "failed") return;
    const attempt = this.warm();
    if (this.#failures <= FAILURES_WAITED_FOR) await attempt;
  }

  /** Connects, or rejects with the cause. */
  async ready(): Promise<void> {
    await this.#connected();
  }

  /** Stops the server and starts it again, forgetting earlier failures. */
  async reconnect(): Promise<void> {
    void this.stop();
    this.#failures = this.#retryAt = 0;
    await this.#connected().catch(() => {});
  }

  /**
   * Rejects only with a `ToolyardError`. A tool call is sent again only when it cannot have run, and `beforeRetry` does
   * not throw. By then the server has listed its tools again.
   */
  async request(
    method: string,
    params: JsonObject,
    context: RequestContext = {},
    beforeRetry?: () => void,
  ): Promise<JsonObject> {
    for (let attempt = 0; ; attempt++) {
      this.#isUsed ||= !method.endsWith("/list");
      const session = this.#session ?? (await untilAborted(this.#connected(), context.signal));
      if (attempt > 0) beforeRetry?.();
      this.#idleTimer?.refresh();
      try {
        return await session.request(method, params, context);
      } catch (error) {
        const isGone = neverArrived(error) || this.#needsNewToken(error) || (await session.hasExpired(error));
        const failure = this.#explain(error, session.transport);
        if (isGone || failure.code === "sign_in_needed") this.#lose(session, failure);
        const delaysMs = isPassing(error) && method !== "tools/call" ? RETRY_DELAYS_MS : [];
        const delayMs = isGone && attempt === 0 ? 0 : delaysMs[attempt];
        if (delayMs === undefined) throw failure;
        await sleep(delayMs);
        if (context.signal?.aborted) throw abortError(context.signal);
      }
    }
  }

  async watchResource(uri: string, onUpdate: () => void): Promise<() => void> {
    return this.watchers.add(await this.#connected(), uri, onUpdate);
  }

  /** The one stop path, for idleness, edits, removal and shutdown. It resolves when the processes are gone. */
  stop(): Promise<unknown> {
    const [starting, session] = [this.#starting, this.#session];
    this.#starting = this.#session = undefined;
    clearTimeout(this.#idleTimer);
    if (session) this.#failures = 0;
    this.#isUsed = false;
    starting?.abort.abort(new ToolyardError("server_down", `Server "${this.name}" was stopped while it was starting.`));
    this.#set("stopped");
    return (this.#stopped = Promise.allSettled([this.#stopped, starting?.ready, session?.close()]).then(() => {}));
  }

  /** Stops for good: whoever still holds this connection cannot start the server again. */
  retire(): Promise<unknown> {
    this.#retired = true;
    return this.stop();
  }

  async #connected(): Promise<UpstreamSession> {
    if (this.#session) return this.#session;
    if (this.#starting) return this.#starting.ready;
    if (this.#retired)
      throw new ToolyardError("server_down", `Server "${this.name}" was changed, turned off or removed. Try again.`);
    if (this.problem && Date.now() < this.#retryAt) {
      const { code, message, stderr } = this.problem;
      throw new ToolyardError(
        code,
        `${message} It keeps failing, so the next try is in ${Math.ceil((this.#retryAt - Date.now()) / 1000)} s.`,
        { stderr },
      );
    }
    const abort = new AbortController();
    this.#starting = { abort, ready: this.#start(abort), since: Date.now() };
    this.#set("connecting", this.state === "failed" && !this.listing ? this.problem : undefined);
    return this.#starting.ready;
  }

  async #start(abort: AbortController): Promise<UpstreamSession> {
    const seconds = Math.max(this.#timeoutSeconds(), START_MIN_SECONDS);
    const tooSlow = (): void =>
      abort.abort(
        new ToolyardError("timed_out", `Server "${this.name}" timed out: it was not ready within ${seconds} s.`),
      );
    const timer = setTimeout(tooSlow, Math.min(seconds * 1000, TIMER_MAX_MS));
    const isCurrent = (): boolean => this.#starting?.abort === abort;
    let transport: Transport | undefined;
    try {
      await this.#stopped;
      this.#firstLogLine = this.log.lastNumber;
      const preparing = this.#parts.launcher.prepare(
        this.target,
        (stream, line) => this.log.add("info", stream, line, this),
        () => (this.hasSentToken = true),
      );
      const newTransport = await untilAborted(preparing, abort.signal);
      const ready = await shakeHands({
        protocol: this.target.server.entry.protocol,
        knownRevision: this.listing?.protocol,
        signal: abort.signal,
        newSession: (modern) => this.#newSession((transport = newTransport()), modern),
        open: (session) => this.#open(session),
      });
      if (!isCurrent()) await ready.close();
      abort.signal.throwIfAborted();
      this.#adopt(ready);
      return ready;
    } catch (error) {
      const failure = this.#explain(error, transport, "start");
      if (isCurrent()) this.#fail(failure);
      throw failure;
    } finally {
      clearTimeout(timer);
    }
  }

  #newSession(transport: Transport, modern: boolean): UpstreamSession {
    const { launcher } = this.#parts;
    const session: UpstreamSession = new UpstreamSession({
      name: this.name,
      transport,
      modern,
      shared: this.#parts.shared,
      serverRequests: new ServerRequests(this.target, launcher.rootsPolicy(this.target)),
      timeoutSeconds: () => this.#timeoutSeconds(),
      onNotification: (method, params) => this.#notified(method, params),
      onClose: () =>
        this.#lose(
          session,
          this.#explain(new ToolyardError("server_down", `Server "${this.name}" closed the connection.`), transport),
        ),
    });
    return session;
  }

  async #open(session: UpstreamSession): Promise<void> {
    await session.open();
    this.#relisting = "now";
    await this.#list(session);
  }

  #adopt(session: UpstreamSession): void {
    this.#session = session;
    this.#starting = undefined;
    this.#startedAt = Date.now();
    this.resetIdleTimer();
    this.#set("connected");
    void this.watchers.attach(session);
    this.#listed();
  }

  async #list(session: UpstreamSession): Promise<void> {
    const listed = await listingOf(session, this.target.server.entry, this.listing);
    const listing = listed ? await this.#parts.remember(listed) : this.listing;
    inProcess(session.transport)?.adopt();
    if (listing === this.listing) return;
    this.listing = listing;
    this.#parts.onChange("tools");
  }

  /** Over the open connection, one at a time, so that a flood of notifications costs one list at a time. */
  #relist(): void {
    const session = this.#session;
    if (this.#relisting !== "no" || !session) return void (this.#relisting = "again");
    this.#relisting = "now";
    void this.#list(session)
      .catch((error: unknown) => this.#relistFailed(session, error))
      .then(() => sleep(RELIST_GAP_MS, undefined, { ref: false }))
      .then(() => this.#listed());
  }

  /** A forgotten session brings no more news, and no call may come to find that out. */
  async #relistFailed(session: UpstreamSession, error: unknown): Promise<void> {
    const failure = this.#explain(error, session.transport);
    this.log.add("warning", "toolyard", `Its tools could not be listed again. ${failure.message}`);
    if (!(await session.hasExpired(error)) || this.#session !== session) return;
    this.#lose(session, failure);
    await this.warm();
  }

  #listed(): void {
    const again = this.#relisting === "again";
    this.#relisting = "no";
    if (again) this.#relist();
  }

  #notified(method: string, params: JsonObject): void {
    if (method === "notifications/tools/list_changed") this.#relist();
    else if (method === "notifications/prompts/list_changed") this.#parts.onChange("prompts");
    else if (method === "notifications/resources/list_changed") this.#parts.onChange("resources");
    else if (method === "notifications/resources/updated") this.watchers.updated(String(params.uri));
    else if (method === "notifications/message") {
      const { level = "info", logger, data = "" } = params;
      this.log.add(
        String(level),
        typeof logger === "string" ? logger : undefined,
        typeof data === "string" ? data : JSON.stringify(data),
      );
    }
  }

  #lose(session: UpstreamSession, failure: ToolyardError): void {
    if (this.#session !== session) return;
    this.#session = undefined;
    clearTimeout(this.#idleTimer);
    // Other requests on an expired session get their own 404, and their own second try, if it stays open a moment.
    const closed = session.transport instanceof StdioTransport ? session.close() : void session.closeWhenIdle();
    this.#stopped = Promise.allSettled([this.#stopped, closed]).then(() => {});
    if (Date.now() - this.#startedAt > STEADY_MS || !(session.transport instanceof StdioTransport)) this.#failures = 0;
    this.#fail(failure);
  }

  #fail(failure: ToolyardError): void {
    const needsSignIn = failure.code === "sign_in_needed";
    this.#starting = undefined;
    this.#isUsed = false;
    this.resetIdleTimer();
    this.#failures = needsSignIn ? 0 : this.#failures + 1;
    this.#retryAt =
      this.#failures < 3 ? 0 : Date.now() + Math.min(BACK_OFF_START_MS * 2 ** (this.#failures - 3), BACK_OFF_MAX_MS);
    this.log.add("error", "toolyard", failure.message);
    this.#set(needsSignIn ? "needs-auth" : "failed", failure);
  }

  #explain(error: unknown, transport: Transport | undefined, phase?: "start"): ToolyardError {
    const ofProgram = explainProgram(this.target.server, error, transport, phase === "start");
    const { code, message, cause } = ofProgram ?? explain(this.name, error, (text) => this.#parts.masker.mask(text));
    const stderr = code === "cancelled" ? undefined : this.log.stderrAfter(this.#firstLogLine, this);
    const lines = stderr && (phase || ofProgram) ? this.log.stderrLinesAfter(this.#firstLogLine, this) : [];
    const said = phase ? causeIn(lines) : errorIn(lines);
    const advice = phase && this.#parts.perSession?.others().length ? SECOND_PROCESS_ADVICE : "";
    const whileStarting = phase && (code === "server_error" || code === "invalid_arguments" || code === "forbidden");
    const words = this.#parts.masker.mask(message) + advice + (said ? ` It said: “${said}”` : "");
    return new ToolyardError(whileStarting ? "server_down" : code, words, {
      stderr,
      cause: phase ? undefined : cause,
    });
  }

  /** A header's `!command` may print a token that lasts an hour, and connecting runs it again. */
  #needsNewToken(error: unknown): boolean {
    return httpStatusOf(error) === 401 && Object.values(this.target.server.entry.headers ?? {}).some(commandOf);
  }

  #timeoutSeconds(): number {
    return this.target.server.entry.timeout ?? DEFAULT_TIMEOUT_SECONDS;
  }

  #set(state: ConnectionState, problem?: ToolyardError): void {
    this.state = state;
    this.problem = problem;
    this.#parts.onChange("state");
  }
}
