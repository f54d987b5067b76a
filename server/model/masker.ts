import { MASK } from "./secrets.ts";

/** Shorter values would blot out ordinary words and numbers. */
const SECRET_MIN_CHARS = 6;
/** Rotating tokens would otherwise pile up for as long as the process lives. */
const SECRETS_MAX = 5000;
const GATEWAY_KEY_CHARS = 47;

/** The pattern holds only each secret's start: V8 refuses to run one with a literal of over 32 KiB. */
interface Index {
  /** Its one group is a whole gateway key. */
  starts: RegExp;
  /** Longest first. */
  byStart: Map<string, string[]>;
  longestChars: number;
}

/**
 * Hides the secrets that this process has handled from the text that it logs, traces or reports.
 * What one person reads is masked with `of(them)`, or anybody could blank a word for everybody by calling it a secret.
 */
export class Masker {
  readonly #installation: Masker | undefined;
  readonly #people = new Map<string, Masker>();
  readonly #secrets = new Set<string>();
  #index: Index | undefined;

  constructor(installation?: Masker) {
    this.#installation = installation;
  }

  /** Knows that person's secrets, and those that were added for the whole installation. */
  of(personId: string): Masker {
    let masker = this.#people.get(personId);
    if (!masker) this.#people.set(personId, (masker = new Masker(this)));
    return masker;
  }

  add(...secrets: string[]): void {
    for (const secret of secrets.filter(({ length }) => length >= SECRET_MIN_CHARS)) {
      // Servers quote secrets inside JSON and URLs too, and a log takes a key file line by line.
      const lines = secret.includes("\n") ? secret.split(/\r?\n/).filter(({ length }) => length >= 32) : [];
      for (const form of [
        secret,
        JSON.stringify(secret).slice(1, -1),
        encodeURIComponent(secret.toWellFormed()),
        ...lines,
      ]) {
        if (!this.#secrets.delete(form)) this.#forgetIndexes();
        this.#secrets.add(form);
      }
    }
    for (const oldest of this.#secrets) {
      if (this.#secrets.size <= SECRETS_MAX) break;
      this.#secrets.delete(oldest);
    }
  }

  /** The installation's own masker hides everybody's. The text is cut at `end`, which leaves no part of a secret. */
  mask(whole: string, end = whole.length): string {
    if (whole.length < SECRET_MIN_CHARS) return whole.slice(0, end);
    const { starts, byStart, longestChars } = (this.#index ??= this.#buildIndex());
    const text = whole.slice(0, end + longestChars);
    let [masked, done] = ["", 0];
    starts.lastIndex = 0;
    for (let match; (match = starts.exec(text)) && match.index < end;) {
      const { 0: start, index } = match;
      const secret = byStart.get(start)?.find((candidate) => text.startsWith(candidate, index)) ?? match[1];
      if (secret) {
        masked += text.slice(done, index) + MASK;
        done = index + secret.length;
      }
      starts.lastIndex = secret ? done : index + 1;
    }
    return masked + text.slice(done, end);
  }

  /** Forgets the secrets of every person and project but those that still exist. */
  keepOnly(exists: (id: string) => boolean): void {
    for (const id of this.#people.keys()) if (!exists(id)) this.#people.delete(id);
    this.#index = undefined;
  }

  #buildIndex(): Index {
    const secrets = [this, ...this.#related()]
      .flatMap((masker) => [...masker.#secrets])
      .sort((a, b) => b.length - a.length);
    const byStart = Map.groupBy(secrets, (secret) => secret.slice(0, SECRET_MIN_CHARS));
    const escaped = [...byStart.keys()].map((start) => RegExp.escape(start));
    const starts = new RegExp(["(tyk_[\\w-]{43})", ...escaped].join("|"), "g");
    return { starts, byStart, longestChars: Math.max(secrets[0]?.length ?? 0, GATEWAY_KEY_CHARS) };
  }

  #related(): Masker[] {
    return this.#installation ? [this.#installation] : [...this.#people.values()];
  }

  #forgetIndexes(): void {
    for (const masker of [this, ...this.#related()]) masker.#index = undefined;
  }
}
