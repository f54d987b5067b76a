import { MASK } from "./secrets.ts";

/** Shorter values would blot out ordinary words and numbers. */
const SECRET_MIN_CHARS = 6;
/** Rotating tokens would otherwise pile up for as long as the process lives. */
const SECRETS_MAX = 5000;

/** Hides every secret that this process has handled from the text that it logs, traces or reports. */
export class Masker {
  readonly #secrets = new Set<string>();
  #pattern: RegExp | undefined;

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
        if (!this.#secrets.delete(form)) this.#pattern = undefined;
        this.#secrets.add(form);
      }
    }
    for (const oldest of this.#secrets) {
      if (this.#secrets.size <= SECRETS_MAX) break;
      this.#secrets.delete(oldest);
    }
  }

  mask(text: string): string {
    if (text.length < SECRET_MIN_CHARS) return text;
    this.#pattern ??= new RegExp(
      [
        "tyk_[\\w-]{43}",
        ...[...this.#secrets].sort((a, b) => b.length - a.length).map((secret) => RegExp.escape(secret)),
      ].join("|"),
      "g",
    );
    return text.replace(this.#pattern, MASK);
  }
}
