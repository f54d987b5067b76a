import { hash } from "node:crypto";
import { z } from "zod";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { CachedDocuments, Documents } from "../../store/documents.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import { NamedLocks } from "../../store/named-locks.ts";
import type { TeamParts } from "../../team/assemble-team.ts";
import type { CredentialFile } from "./credential-file.ts";
import { type Credential, readCredential, secretsOf } from "./credential.ts";
import { serverSignInId, type ServerSignInTarget } from "./target.ts";

const RETRY_AFTER_MS = 2000;

const text = z.string().optional();

export const SERVER_SIGN_INS = defineKind({
  name: "oauth-sign-in",
  schema: z.object({
    credential: anyObject<Credential>().optional(),
    /** What the server has asked for with `insufficient_scope`. */
    wantedScope: text,
    /** Why the last tokens were dropped. */
    endedBecause: text,
    /**
     * The server wants a sign-in, though a connection to it may be open or succeed. It refused `call` with this challenge,
     * or else the last sign-in has ended. That holds until the next sign-in, or until the call, or any call, gets through.
     */
    needed: z.object({ call: text, scope: text, resourceMetadataUrl: text }).optional(),
    /** The fingerprint of the tokens that the agent's file held when we last read or wrote it. */
    inFile: text,
    /** The credential has changed here, and the file does not have that yet. */
    unwritten: z.boolean().optional(),
  }),
  owner: "person",
  topic: "status",
});

type Stored = ValueOf<typeof SERVER_SIGN_INS>;
export type ServerSignIn = Omit<Stored, "inFile" | "unwritten">;

/** As a change, it leaves nothing of the earlier sign-in. */
export const NO_SERVER_SIGN_IN: ServerSignIn = {
  credential: undefined,
  wantedScope: undefined,
  endedBecause: undefined,
  needed: undefined,
};

/** What is still needed once these tokens are gone. */
export function neededWithout({ credential, needed }: ServerSignIn): ServerSignIn["needed"] {
  return needed ?? (credential?.tokens && { resourceMetadataUrl: credential.discovery?.resourceMetadataUrl });
}

export interface ServerSignInsParts extends TeamParts<"store" | "masker" | "log"> {
  credentialFile: CredentialFile;
}

/**
 * Everyone's sign-ins, encrypted. The owner's are also in an agent's file, and whatever the agent changes there wins.
 * While that file is broken or cannot be written, they go on working from the database.
 */
export class ServerSignIns {
  readonly #parts: ServerSignInsParts;
  readonly #stored: CachedDocuments<typeof SERVER_SIGN_INS>;
  /** The cache may lag behind another replica's refresh. */
  readonly #latest: Documents<typeof SERVER_SIGN_INS>;
  readonly #file: CredentialFile;
  readonly #stopWatching: () => void;
  /** The owner's sign-ins that have been asked for, with the state of the file at the time. */
  readonly #followed = new Map<string, { target: ServerSignInTarget; stamp?: string; problem?: string }>();
  /** What a full disk kept out of the database. The refresh token that is stored there is spent. */
  readonly #unsaved = new Map<string, { target: ServerSignInTarget; stored: Stored }>();
  readonly #retries = new Set<string>();
  readonly #writes = new NamedLocks();
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #known = new WeakSet<Stored>();
  #closed = false;

  constructor(parts: ServerSignInsParts, stored: CachedDocuments<typeof SERVER_SIGN_INS>) {
    this.#parts = parts;
    this.#stored = stored;
    this.#latest = parts.store.documents(SERVER_SIGN_INS);
    this.#file = parts.credentialFile;
    for (const [, signIn] of stored.entries()) this.#masked(signIn);
    this.#stopWatching = this.#file.watch(() => {
      for (const { target } of this.#followed.values())
        this.get(target).catch((err: unknown) => parts.log.warn({ err }, "A sign-in of Pi's could not be stored"));
    });
  }

  /** For the owner this costs one `stat`, unless the file has changed. */
  async get(target: ServerSignInTarget): Promise<ServerSignIn> {
    const id = serverSignInId(target);
    if (!this.#isInFile(target) || this.#closed || this.#followed.get(id)?.stamp === this.#file.stamp())
      return this.#masked(this.#current(id));
    return this.reread(target);
  }

  /** As last read, which for the owner may be half a second behind the agent's file. */
  peek(target: ServerSignInTarget): ServerSignIn {
    return this.#current(serverSignInId(target));
  }

  reread(target: ServerSignInTarget): Promise<ServerSignIn> {
    return this.#track(this.#writes.run(serverSignInId(target), () => this.#sync(target)));
  }

  /** Why the agent does not have this sign-in. */
  fileProblem(target: ServerSignInTarget): string | undefined {
    return this.#followed.get(serverSignInId(target))?.problem;
  }

  /** For use inside `exclusively`. `change` gets the sign-in as it is now, and returns the fields to replace, or nothing to leave it. */
  update(
    target: ServerSignInTarget,
    change: (signIn: ServerSignIn) => ServerSignIn | undefined,
    { isIrreversible = false } = {},
  ): Promise<ServerSignIn> {
    return this.#writes.run(serverSignInId(target), async () => {
      const before = await this.#sync(target);
      const changed = change(before);
      if (!changed) return before;
      const isForAgent = this.#isInFile(target) && "credential" in changed;
      const after = { ...before, ...changed, ...(isForAgent && { unwritten: true }) };
      await (isIrreversible ? this.#keep(target, after) : this.#put(target, after));
      return this.#sync(target);
    });
  }

  /** Runs `work` while nobody else, here or in the agent, can spend this sign-in's refresh token. */
  exclusively<T>(target: ServerSignInTarget, work: () => Promise<T>): Promise<T> {
    if (this.#closed) return Promise.reject(new ToolyardError("server_down", "Toolyard is shutting down."));
    const id = serverSignInId(target);
    return this.#track(
      this.#parts.store.withLock(`${SERVER_SIGN_INS.name} ${id}`, async () => {
        await this.get(target);
        return this.#current(id).inFile ? this.#file.withRefreshLock(target, work) : work();
      }),
    );
  }

  /** Waits for every refresh that has begun, since its refresh token may be spent already. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#stopWatching();
    await Promise.allSettled(this.#underWay);
    await Promise.allSettled([...this.#unsaved.values()].map(({ target }) => this.reread(target)));
  }

  #track<T>(work: Promise<T>): Promise<T> {
    this.#underWay.add(work);
    return work.finally(() => this.#underWay.delete(work));
  }

  /** Replicas have an agent folder each, and a refresh token has one home. */
  #isInFile({ person }: ServerSignInTarget): boolean {
    return person.role === "owner" && !this.#parts.store.isShared;
  }

  async #sync(target: ServerSignInTarget): Promise<Stored> {
    const id = serverSignInId(target);
    if (this.#unsaved.has(id)) await this.#keep(target, this.#current(id));
    if (!this.#isInFile(target))
      return this.#masked(this.#unsaved.get(id)?.stored ?? (await this.#latest.get(id)) ?? {});
    const stored = this.#current(id);
    const stamp = this.#file.stamp();
    // The agent is handed what it lacks, unless it has changed the entry meanwhile.
    const exchange = stored.unwritten
      ? this.#file.replace(target, stored.credential, (found) => fingerprint(found) === stored.inFile)
      : this.#file.read(target);
    const { entry, problem } = await exchange.then(
      (entry) => ({ entry, problem: undefined }),
      (error: unknown) => ({ entry: undefined, problem: messageOf(error) }),
    );
    const inFile = fingerprint(entry);
    const isAgentsChange = problem === undefined && inFile !== fingerprint(stored.credential);
    if (isAgentsChange) {
      const needed = inFile === undefined ? neededWithout(stored) : undefined;
      await this.#keep(target, { credential: entry, wantedScope: stored.wantedScope, needed, inFile });
    } else if (problem === undefined && (stored.unwritten || stored.inFile !== inFile))
      await this.#keep(target, { ...stored, inFile, unwritten: undefined });
    this.#followed.set(id, { target, stamp, problem });
    // A disk that takes writes again does not change the file, so no watcher tells of it.
    if (problem !== undefined && stored.unwritten) this.#retryLater(target);
    if (isAgentsChange)
      for (const topic of ["sign-ins", "status"] as const)
        this.#parts.store.changes.announce({ topic, userId: target.person.id });
    return this.#current(id);
  }

  #current(id: string): Stored {
    return this.#unsaved.get(id)?.stored ?? this.#stored.get(id) ?? {};
  }

  async #put(target: ServerSignInTarget, stored: Stored): Promise<void> {
    this.#masked(stored);
    if (Object.values(stored).every((value) => value === undefined)) await this.#stored.delete(serverSignInId(target));
    else await this.#stored.put(serverSignInId(target), stored, { userId: target.person.id });
    this.#unsaved.delete(serverSignInId(target));
  }

  /** For what has happened already, and cannot be refused. A replica holds nothing back, since the others would not know. */
  async #keep(target: ServerSignInTarget, stored: Stored): Promise<void> {
    try {
      await this.#put(target, stored);
    } catch (error) {
      if (!(error instanceof ToolyardError) || this.#parts.store.isShared) throw error;
      this.#unsaved.set(serverSignInId(target), { target, stored });
      this.#retryLater(target);
    }
  }

  #retryLater(target: ServerSignInTarget): void {
    const id = serverSignInId(target);
    if (this.#retries.has(id)) return;
    this.#retries.add(id);
    setTimeout(() => {
      this.#retries.delete(id);
      if (!this.#closed)
        this.reread(target).catch((err: unknown) => this.#parts.log.warn({ err }, "A sign-in could not be stored"));
    }, RETRY_AFTER_MS).unref();
  }

  /** Another replica may have written it, so each new value is looked at, not each write. */
  #masked(stored: Stored): Stored {
    if (!this.#known.has(stored)) this.#parts.masker.add(...secretsOf(stored.credential));
    this.#known.add(stored);
    return stored;
  }
}

function fingerprint(credential: Credential | undefined): string | undefined {
  const { tokens, tokensExpireAt } = readCredential(credential) ?? {};
  return tokens && hash("sha256", JSON.stringify([tokens, tokensExpireAt]));
}
