import { hash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { waitingNotice } from "../domain/approvals.ts";
import { messageOf } from "../domain/errors.ts";
import type { Caller } from "../domain/people.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import { FOLDER_HEADER, MESSAGE_MAX_BYTES } from "../domain/settings.ts";
import { BRIDGE_HEADER, FRAME, TARGET_HEADER } from "../domain/stdio-frames.ts";
import type { Ongoing } from "../team/scopes/activity.ts";
import { LineSplitter } from "../upstream/line-splitter.ts";
import type { Endpoint } from "./client-request.ts";
import { linkedCheckout } from "./linked-checkout.ts";
import { frame, StdioSession, type StdioSessionParts } from "./stdio-session.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";

interface StdioSessionsParts
  extends
    ToolsParts<"activity" | "connections" | "guardrails" | "scopes">,
    Pick<StdioSessionParts, "stateful" | "stateless"> {
  endpointFor(server: string | undefined): Endpoint;
  admit(request: IncomingMessage, slug: string | undefined, server: string | undefined): Caller;
}

/** The id of the session that one running `toolyard stdio` is. Nobody else's credential leads to it. */
export function bridgeSession({ person, key, scopeId, server }: Caller, bridge: string): string {
  return hash("sha256", `${person.id} ${key?.id} ${scopeId} ${server} ${bridge}`).slice(0, 32);
}

/** The connections of the `toolyard stdio` processes on this machine. */
export class StdioSessions {
  /** Runs when the last client has left. That client's process waits for it. */
  onNoneLeft: (() => Promise<unknown>) | undefined;
  readonly #parts: StdioSessionsParts;
  readonly #open = new Map<StdioSession, string>();

  constructor(parts: StdioSessionsParts) {
    this.#parts = parts;
    parts.guardrails.approvals.onWaiting((caller, approval, unasked) => {
      for (const [session, id] of this.#open)
        if (id === caller.session)
          void unasked.then(() => session.write(FRAME.note, 0, JSON.stringify(waitingNotice(approval))));
    });
  }

  get count(): number {
    return this.#open.size;
  }

  /** Takes a CONNECT request. */
  accept(request: IncomingMessage, socket: Duplex): void {
    socket.on("error", () => socket.destroy());
    try {
      const bridge = request.headers[BRIDGE_HEADER];
      // The bounds on what a team's clients may leave unread are kept for HTTP, so other machines use that.
      if (typeof bridge !== "string" || request.socket.remoteAddress !== request.socket.localAddress)
        return void socket.end("HTTP/1.1 405 Method Not Allowed\r\n\r\n", () => socket.destroy());
      this.#serve(request, socket, bridge);
    } catch (error) {
      socket.end(frame(FRAME.refused, 0, JSON.stringify(messageOf(error))), () => socket.destroy());
    }
  }

  #serve(request: IncomingMessage, socket: Duplex, bridge: string): void {
    const { activity, connections, stateful, stateless } = this.#parts;
    const target = new URLSearchParams(String(request.headers[TARGET_HEADER] ?? ""));
    const server = target.get("server") ?? undefined;
    const { slug, folder, startedIn } = this.#placeOf(request, target.get("project") ?? undefined);
    const first = this.#parts.admit(request, slug, server);
    const id = bridgeSession(first, bridge);
    const admit = (): Caller => {
      const caller = this.#parts.admit(request, slug, server);
      activity.assertRoom(caller);
      const agent = startedIn === undefined ? undefined : { folder: startedIn };
      return { ...caller, folder: folder ?? caller.folder, agent, session: id };
    };
    const caller = admit();
    const endpoint = this.#parts.endpointFor(server);
    const resumes = target.has("resumes");
    const session = new StdioSession({ id, socket, endpoint, stateful, stateless, resumes, admit });
    const ongoing: Ongoing = { caller, kind: "stream", end: () => void session.leave() };
    const lines = new LineSplitter(MESSAGE_MAX_BYTES, {
      onLine: (line) => session.receive(line.toString()),
      // The relay answers those itself.
      onOversize: () => socket.destroy(),
    });
    let ended: Promise<void> | undefined;
    const end = async (): Promise<void> => {
      activity.remove(ongoing);
      session.close();
      // The socket outlasts the processes, so that the client's next run finds their ports and locks free.
      await connections.sessions.end(id);
      this.#open.delete(session);
      if (this.#open.size === 0) await this.onNoneLeft?.();
      socket.end();
    };
    activity.add(ongoing);
    this.#open.set(session, id);
    socket.on("data", (chunk: Buffer) => lines.push(chunk));
    for (const event of ["end", "close"]) socket.once(event, () => void (ended ??= end()));
    session.write(FRAME.ready);
  }

  /** The scope and the folder for a command that the owner started. A key names its own, and sends no folder. */
  #placeOf(
    request: IncomingMessage,
    project: string | undefined,
  ): { slug?: string; folder?: string; startedIn?: string } {
    const slug = project === OWN_SCOPE ? undefined : project;
    if (!request.headers[FOLDER_HEADER]) return { slug };
    const { folder: startedIn, key } = this.#parts.admit(request, undefined, undefined);
    if (key || startedIn === undefined) return { slug };
    if (project === OWN_SCOPE) return { slug, startedIn };
    const projects = this.#parts.scopes.projects().filter((it) => it.slug === (slug ?? it.slug));
    const linkedFolders = projects.flatMap(({ settings }) => settings.folder ?? []);
    const checkout = linkedCheckout(startedIn, linkedFolders);
    const linked = checkout && projects.find(({ settings }) => settings.folder === checkout.linked);
    return { slug: linked?.slug ?? slug, folder: checkout?.folder, startedIn };
  }
}
