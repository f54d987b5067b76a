import { MASK } from "./secrets.ts";

/** Shorter values would blot out ordinary words and numbers. */
const SECRET_MIN_CHARS = 6;
/** Rotating tokens would otherwise pile up for as long as the process lives. */
const SECRETS_MAX = 5000;

/**
 * Hides the secrets that this process has handled from the text that it logs, traces or reports.
 * What one person reads is masked with `of(them)`, or anybody could blank a word for everybody by calling it a secret.
 */
export class Masker {
  readonly #installation: Masker | undefined;
  readonly #people = new Map<string, Masker>();
  readonly #secrets = new Set<string>();
  #pattern: RegExp | undefined;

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
        if (!this.#secrets.delete(form)) this.#forgetPatterns();
        this.#secrets.add(form);
      }
    }
    for (const oldest of this.#secrets) {
      if (this.#secrets.size <= SECRETS_MAX) break;
      this.#secrets.delete(oldest);
    }
  }

  /** The installation's own masker hides everybody's. */
  mask(text: string): string {
    if (text.length < SECRET_MIN_CHARS) return text;
    if (!this.#pattern) {
      const secrets = [this, ...this.#related()]
        .flatMap((masker) => [...masker.#secrets])
        .sort((a, b) => b.length - a.length);
      this.#pattern = new RegExp(["tyk_[\\w-]{43}", ...secrets.map((secret) => RegExp.escape(secret))].join("|"), "g");
    }
    return text.replace(this.#pattern, MASK);
  }

  #related(): Masker[] {
    return this.#installation ? [this.#installation] : [...this.#people.values()];
  }

  #forgetPatterns(): void {
    for (const masker of [this, ...this.#related()]) masker.#pattern = undefined;
  }
}
