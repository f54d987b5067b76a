import { type Hit, SecretSet, withoutSecrets } from "./secret-set.ts";
import { basicPasswordIn, isPlainWord, SECRET_MIN_CHARS } from "./secrets.ts";

/** Rotating tokens would otherwise pile up for as long as the process lives. */
const SECRETS_MAX = 5000;
const NOTICED_MAX = 200;
/** What is a secret by its form alone: a gateway key, and `Basic` credentials. */
const BY_FORM = /tyk_[\w-]{43}|Basic ([A-Za-z0-9+/]{8,1024}={0,2})/g;
const BY_FORM_MIN_CHARS = 14;
const BY_FORM_MAX_CHARS = 1032;
/** What stands for the middle of a script's output, the middle of a result, and the end of a quoted error. */
const CUT_NOTE = /…\d+ tokens truncated…|\n\[\d+ characters were cut here.*\n|…$/;

function foundByForm(text: string): Hit[] | undefined {
  if (text.length < BY_FORM_MIN_CHARS) return undefined;
  let hits: Hit[] | undefined;
  for (let match; (match = BY_FORM.exec(text));) {
    const [whole, credentials] = match;
    const secret = credentials ?? whole;
    if (credentials === undefined || basicPasswordIn(credentials) !== undefined)
      (hits ??= []).push({ at: BY_FORM.lastIndex - secret.length, spelling: { text: secret } });
  }
  return hits;
}

/**
 * The one masking step for what Toolyard stores or shows: logs, traces, saved results, approvals and errors.
 * What one person reads is masked with `of(them)`, or anybody could blank a word for everybody by calling it a secret.
 */
export class Masker {
  readonly #installation: Masker | undefined;
  readonly #people = new Map<string, Masker>();
  readonly #held = new SecretSet([], SECRETS_MAX);
  /** Kept apart, so that a stream of calls cannot push out a secret that Toolyard holds. */
  readonly #noticed = new SecretSet([], NOTICED_MAX);
  /** The installation's alone: what it and all its people hold. Built when its log is next written. */
  #everybodys: SecretSet | undefined;
  #searched: SecretSet[] | undefined;

  constructor(installation?: Masker) {
    this.#installation = installation;
  }

  /** Knows that person's or project's secrets, and those that were added for the whole installation. */
  of(id: string): Masker {
    let masker = this.#people.get(id);
    if (!masker) this.#people.set(id, (masker = new Masker(this)));
    return masker;
  }

  add(...secrets: string[]): void {
    const everybodys = (this.#installation ?? this).#everybodys;
    for (const secret of secrets.flatMap(withParts)) {
      this.#held.add(secret);
      everybodys?.add(secret);
    }
  }

  /** Credentials that passed in a call's arguments. A plain word is left out, or it would vanish from later records. */
  notice(credentials: readonly string[]): void {
    for (const credential of credentials) {
      if (isPlainWord(credential)) continue;
      this.#noticed.add(credential);
      if (this.#installation) this.#installation.#noticed.add(credential);
    }
  }

  /** For one record: the same, and these secrets too. */
  with(secrets: readonly string[]): Masker {
    const sets = this.#sets();
    const unknown = secrets.filter(
      (secret) => secret.length >= SECRET_MIN_CHARS && !sets.some((set) => set.has(secret)),
    );
    return unknown.length === 0 ? this : Masker.#over([...sets, new SecretSet(unknown)]);
  }

  /** Without what was noticed in arguments, where a caller must not be able to hide a text by naming it a token. */
  heldOnly(): Masker {
    return Masker.#over(this.#sets().filter((set) => set !== this.#noticed));
  }

  /** The installation's own masker hides everybody's. The text is cut at `end`, which leaves no part of a secret. */
  mask(whole: string, end = whole.length): string {
    if (whole.length < SECRET_MIN_CHARS) return whole.slice(0, end);
    if (end >= whole.length) return withoutSecrets(whole, this.#sets(), { hits: foundByForm(whole) });
    const longestChars = Math.max(BY_FORM_MAX_CHARS, ...this.#sets().map((set) => set.longestChars));
    // Twice, for the line breaks that base64 may have.
    const text = whole.slice(0, end + 2 * longestChars);
    return withoutSecrets(text, this.#sets(), { end, hits: foundByForm(text) });
  }

  /** For a text that was shortened for a model before it came here: the cut may have run through a secret. */
  maskShortened(text: string): string {
    const cut = CUT_NOTE.exec(text);
    if (!cut) return text;
    const hits = this.#sets().flatMap((set) => set.findAtCut(text, cut.index, cut.index + cut[0].length));
    return withoutSecrets(text, this.#sets(), { hits });
  }

  /** With an asterisk for each character or byte, so that the rest keeps its offsets. */
  maskInPlace(content: string | Buffer): string | Buffer {
    const text = content.toString("latin1");
    const masked = withoutSecrets(text, this.#sets(), { keepsLength: true, hits: foundByForm(text) });
    return masked === text ? content : typeof content === "string" ? masked : Buffer.from(masked, "latin1");
  }

  /** Forgets the secrets of every person and project but those that still exist. */
  keepOnly(exists: (id: string) => boolean): void {
    for (const id of this.#people.keys()) if (!exists(id)) this.#people.delete(id);
    this.#everybodys = undefined;
    this.#searched = undefined;
  }

  static #over(sets: SecretSet[]): Masker {
    const masker = new Masker();
    masker.#searched = sets;
    return masker;
  }

  #sets(): SecretSet[] {
    if (this.#searched) return this.#searched;
    if (this.#installation) return (this.#searched = [this.#installation.#held, this.#held, this.#noticed]);
    this.#everybodys = new SecretSet([this, ...this.#people.values()].flatMap((masker) => [...masker.#held.values()]));
    return (this.#searched = [this.#everybodys, this.#noticed]);
  }
}

/** A server sees a secret without the line break that was pasted with it, and may decode `Basic` credentials. */
export function withParts(secret: string): string[] {
  const bare = secret.trim().replace(/^(?:Bearer|Basic) +/i, "");
  return [bare, basicPasswordIn(bare) ?? []].flat();
}
