import { realpathSync, statSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import type { Caller } from "../domain/people.ts";
import { isLoopbackHost, transportKind } from "../domain/server-entry.ts";
import { shorten } from "../domain/text.ts";
import { isJsonObject, listOf } from "../domain/tools.ts";
import type { ScopeView, ViewedServer } from "../tools/catalog/scope-view.ts";
import { takesClientFolder } from "../upstream/connections.ts";
import { expandHome, isSafeRoot } from "../upstream/folders.ts";
import type { ClientSession } from "./client-session.ts";
import type { Channel } from "./reply.ts";
import type { Sender } from "./stateful.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";

const ROOTS_WAIT_MS = 5000;
const NAMES_MAX_CHARS = 200;
const LOOPBACK = /^(::1|(::ffff:)?127\..*)$/;

/** The local servers that run in an empty folder of their own for this caller. A hidden one is left out. */
function withoutFolder({ servers, catalog }: ScopeView): ViewedServer[] {
  return servers.filter(
    ({ reached: { entry, runsHere }, connection, visible }) =>
      runsHere &&
      transportKind(entry) === "stdio" &&
      connection.target.folder === undefined &&
      !isAbsolute(expandHome(entry.cwd ?? ".")) &&
      catalog.servers.includes(visible),
  );
}

function namesOf(servers: readonly ViewedServer[]): string {
  return shorten(servers.map(({ reached }) => reached.name).join(", "), NAMES_MAX_CHARS);
}

/** For the model, which would otherwise take the empty folder for the user's. */
export function folderNotice(caller: Caller, view: ScopeView): string | undefined {
  const servers = withoutFolder(view);
  if (servers.length === 0) return undefined;
  const unless = servers.some(({ reached }) => takesClientFolder(caller, reached))
    ? ", unless your roots give one"
    : "";
  return `This connection has no folder${unless}. These servers run in an empty one, where relative paths miss the user's files: ${namesOf(servers)}.`;
}

type ClientFoldersParts = ToolsParts<"catalogs" | "settings"> & { tellOwner(text: string): void };

/** Finds a folder for a URL client whose key has none, or else tells the person that there is none. */
export class ClientFolders {
  readonly #parts: ClientFoldersParts;
  readonly #asking = new WeakMap<ClientSession, Promise<void> | undefined>();
  readonly #toldKeys = new Set<string>();

  constructor(parts: ClientFoldersParts) {
    this.#parts = parts;
  }

  /** Call it before each tool call. It returns a promise, which never rejects, only while the client is being asked. */
  settle({ caller, session }: Sender, channel: Channel, request: IncomingMessage): Promise<void> | undefined {
    if (!session?.state.capabilities.roots) return void this.tellPerson(caller);
    if (!this.#asking.has(session)) {
      const mayAsk =
        isFromThisMachine(request) &&
        withoutFolder(this.#parts.catalogs.view(caller)).some(({ reached }) => takesClientFolder(caller, reached));
      const root = mayAsk ? this.#firstSafeRoot(session, channel) : Promise.resolve(undefined);
      const settled = root.then((folder) => {
        session.folder = folder;
        this.#asking.set(session, undefined);
        this.tellPerson({ ...caller, clientFolder: folder });
      });
      this.#asking.set(session, settled);
    }
    return this.#asking.get(session);
  }

  /** Once for each key. Only the owner can give a key a folder. */
  tellPerson(caller: Caller): void {
    const { key, person } = caller;
    if (!key || person.role !== "owner" || this.#toldKeys.has(key.id)) return;
    this.#toldKeys.add(key.id);
    const servers = withoutFolder(this.#parts.catalogs.view(caller));
    if (servers.length === 0) return;
    this.#parts.tellOwner(
      `Toolyard: the key "${key.label}" has no folder, so these servers run in an empty one: ${namesOf(servers)}. Connect that client with toolyard stdio, or with a key from: toolyard key create --folder DIR`,
    );
  }

  async #firstSafeRoot(session: ClientSession, channel: Channel): Promise<string | undefined> {
    const { roots } = await session
      .ask({ method: "roots/list" }, channel, AbortSignal.timeout(ROOTS_WAIT_MS))
      .catch(() => ({ roots: [] }));
    for (const root of listOf(roots).filter(isJsonObject)) {
      try {
        const folder = realpathSync(fileURLToPath(String(root.uri)));
        if (statSync(folder).isDirectory() && isSafeRoot(folder, this.#parts.settings)) return folder;
      } catch {
        // Not a folder of this machine.
      }
    }
  }
}

/** A proxy on this machine passes on the requests of others, whose paths mean nothing here. */
function isFromThisMachine({ socket, headers }: IncomingMessage): boolean {
  const host = URL.parse(`http://${headers.host}`)?.hostname ?? "";
  return (
    LOOPBACK.test(socket.remoteAddress ?? "") &&
    isLoopbackHost(host) &&
    !headers["x-forwarded-for"] &&
    !headers.forwarded
  );
}
