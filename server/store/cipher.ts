import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { parseJson } from "../domain/json.ts";

const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts what is stored, with keys derived from the installation's secret. */
export class Cipher {
  readonly #secret: string;
  readonly #key: Buffer;

  constructor(secret: string) {
    this.#secret = secret;
    this.#key = this.keyFor("storage");
  }

  keyFor(purpose: string): Buffer {
    return Buffer.from(hkdfSync("sha256", this.#secret, "toolyard", purpose, 32));
  }

  seal(value: unknown): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#key, iv);
    const body = [cipher.update(JSON.stringify(value), "utf8"), cipher.final()];
    return Buffer.concat([iv, cipher.getAuthTag(), ...body]).toString("base64");
  }

  /** Throws when the text was sealed with another secret. */
  open<T>(sealed: string): T {
    const bytes = Buffer.from(sealed, "base64");
    const decipher = createDecipheriv("aes-256-gcm", this.#key, bytes.subarray(0, IV_BYTES));
    decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return parseJson<T>(
      Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString(),
    );
  }
}
