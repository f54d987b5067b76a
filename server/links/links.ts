import type { Logger } from "pino";
import type { Keys } from "../accounts/keys.ts";
import type { People } from "../accounts/people.ts";
import type { Scope } from "../model/scope.ts";
import type { Settings } from "../model/settings.ts";
import type { Scopes } from "../scopes/scopes.ts";
import type { Secrets } from "../scopes/secrets.ts";
import type { ServerEditor } from "../scopes/server-editor.ts";
import type { Store } from "../store/store.ts";

export interface LinksParts {
  settings: Settings;
  store: Store;
  people: People;
  keys: Keys;
  scopes: Scopes;
  secrets: Secrets;
  editor: ServerEditor;
  log: Logger;
  baseUrl(): string;
  isOwnGateway(url: string): boolean;
}

/** Keeps agent files and scopes in step. */
export class Links {
  readonly parts: LinksParts;

  private constructor(parts: LinksParts) {
    this.parts = parts;
  }

  static async load(parts: LinksParts): Promise<Links> {
    return new Links(parts);
  }

  /** Reads the linked files once. With `watch`, it goes on following them. */
  async start(options: { watch: boolean }): Promise<void> {
    void options;
  }

  /** Never rejects: what went wrong is in `status`. */
  async sync(scopeId: string): Promise<void> {
    void scopeId;
  }

  /** The scope's file, and everything that keeps it from being in step, each as a whole sentence. */
  status(scope: Scope): { file?: string; problems: string[] } {
    void scope;
    return { problems: [] };
  }

  async close(): Promise<void> {}
}
