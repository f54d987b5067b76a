import { hash } from "node:crypto";
import { z } from "zod";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import { identityOf, type Scope, type StoredServer } from "../../domain/scope.ts";
import { type ServerEntry, transportOf } from "../../domain/server-entry.ts";
import { interpolatedValues, storedSecretOf, VARIABLE_NAME, variablesIn } from "../../domain/values.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";

const SECRETS_PER_SCOPE_MAX = 500;
const SECRET_MAX_CHARS = 64 * 1024;
const DESTINATIONS_KEPT = 20;

/** By holder and name. */
const SECRETS = defineKind({ name: "secret", schema: z.string(), owner: "scope", topic: "secrets", table: "secret" });

/** By holder, project and server: the destination that is granted, then earlier ones. */
const SECRET_GRANTS = defineKind({
  name: "grant",
  schema: z.array(z.string()),
  owner: "scope",
  topic: "secrets",
  table: "secretGrant",
});

/** Where a server's secrets go: all of its transport fields, as one value. */
export function destinationOf(entry: ServerEntry): string {
  return hash("sha256", JSON.stringify(transportOf(entry)), "base64url");
}

/** The names of the variables and stored secrets that an entry refers to. */
export function secretNamesIn(entry: ServerEntry): string[] {
  return [...new Set(interpolatedValues(entry).flatMap(({ value }) => storedSecretOf(value) ?? variablesIn(value)))];
}

/**
 * Named secrets. A holder is a scope's id: a person's own, or a project for a secret that its members share.
 * A project's server gets a holder's secrets only while the holder has granted its present destination.
 */
export class Secrets {
  readonly #masker: Masker;
  readonly #values: CachedDocuments<typeof SECRETS>;
  readonly #secretGrants: CachedDocuments<typeof SECRET_GRANTS>;

  private constructor(
    store: Store,
    masker: Masker,
    values: CachedDocuments<typeof SECRETS>,
    secretGrants: CachedDocuments<typeof SECRET_GRANTS>,
  ) {
    this.#masker = masker;
    this.#values = values;
    this.#secretGrants = secretGrants;
    const maskAll = (): void => {
      for (const [id, value] of values.entries()) masker.of(id.slice(0, id.indexOf(" "))).add(value);
    };
    maskAll();
    if (store.isShared) store.changes.on(["secrets"], maskAll);
  }

  static async load(store: Store, masker: Masker): Promise<Secrets> {
    return new Secrets(store, masker, await store.cachedDocuments(SECRETS), await store.cachedDocuments(SECRET_GRANTS));
  }

  names(holderId: string): string[] {
    return [...this.#values.entries()]
      .flatMap(([id]) => (id.startsWith(`${holderId} `) ? [id.slice(holderId.length + 1)] : []))
      .sort();
  }

  get(holderId: string, name: string): string | undefined {
    return this.#values.get(`${holderId} ${name}`);
  }

  async set(holderId: string, name: string, value: string): Promise<void> {
    if (!VARIABLE_NAME.test(name))
      throw invalidFields({ name: "Use letters, digits and _, not starting with a digit, such as GITHUB_TOKEN." });
    if (value === "") throw invalidFields({ value: "Enter the secret." });
    if (value.length > SECRET_MAX_CHARS) throw invalidFields({ value: "A secret may take at most 64 KiB." });
    const names = this.names(holderId);
    if (!names.includes(name) && names.length >= SECRETS_PER_SCOPE_MAX) {
      throw new ToolyardError(
        "limit_exceeded",
        `A scope holds at most ${SECRETS_PER_SCOPE_MAX} secrets. Delete one first.`,
      );
    }
    this.#masker.of(holderId).add(value);
    await this.#values.put(`${holderId} ${name}`, value);
  }

  remove(holderId: string, name: string): Promise<boolean> {
    return this.#values.delete(`${holderId} ${name}`);
  }

  /** Nobody else can edit a person's own servers, so those need no grant. */
  isGranted(holderId: string, scope: Scope, server: StoredServer): boolean {
    if (scope.kind === "personal") return holderId === scope.id;
    return (
      this.#secretGrants.get(secretGrantId(holderId, scope, identityOf(server)))?.[0] === destinationOf(server.entry)
    );
  }

  /** Whether the holder has granted this destination at some time, if not now. */
  wasGranted(holderId: string, project: Scope, identity: string, entry: ServerEntry): boolean {
    return this.#secretGrants.get(secretGrantId(holderId, project, identity))?.includes(destinationOf(entry)) ?? false;
  }

  async grant(holderId: string, project: Scope, ...servers: StoredServer[]): Promise<void> {
    if (servers.length === 0) return;
    const secretGrants = servers.map((server) => {
      const id = secretGrantId(holderId, project, identityOf(server));
      const destinations = new Set([destinationOf(server.entry), ...(this.#secretGrants.get(id) ?? [])]);
      return [id, [...destinations].slice(0, DESTINATIONS_KEPT)] as [string, string[]];
    });
    await this.#secretGrants.putMany(secretGrants);
  }
}

function secretGrantId(holderId: string, project: Scope, identity: string): string {
  return `${holderId} ${project.id} ${identity}`;
}
