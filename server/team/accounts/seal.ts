import { attempt } from "../../domain/errors.ts";
import { Cipher } from "../../store/cipher.ts";

/** Hands a value to a stranger and gets it back unread and unchanged, so that nothing need be stored for them. */
export class Seal<T> {
  readonly #cipher: Cipher;

  constructor(cipher: Cipher, purpose: string) {
    this.#cipher = new Cipher(cipher.keyFor(purpose).toString("base64"));
  }

  close(value: T): string {
    return Buffer.from(this.#cipher.seal(value), "base64").toString("base64url");
  }

  open(sealed: string): T | undefined {
    return attempt(() => this.#cipher.open<T>(sealed));
  }
}
