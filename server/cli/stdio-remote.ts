import { randomUUID } from "node:crypto";
import { type JSONRPCMessage, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, RpcError, type RequestId } from "../domain/rpc-error.ts";
import { objectAt } from "../gateway/client-request.ts";
import { attempt, messageOf } from "../domain/errors.ts";
import { MACHINE_HEADER } from "../domain/machine-frames.ts";
import { parseMessage, withLargeIds } from "../domain/messages.ts";
import { encodeHeaderValue, type HeaderParam, headerParamsOf, paramHeaderValues } from "../domain/param-headers.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import type { Settings } from "../domain/settings.ts";
import { BRIDGE_HEADER } from "../domain/stdio-frames.ts";
import { isJsonObject, type JsonObject, type ToolDefinition } from "../domain/tools.ts";
import { httpStatusOf } from "../upstream/failures.ts";
import { HttpMessages } from "../upstream/http-messages.ts";
import { asLine } from "../upstream/line-splitter.ts";
import { accessHeaders, activeLogin, fetchFor } from "./backend.ts";
import { readState } from "../agents/sync/laptop/laptop-home.ts";
import { linkedCheckout } from "../gateway/linked-checkout.ts";
import { type MachineParts, MachineServers } from "./stdio-machine.ts";
import { AgreedPrograms } from "./stdio-programs.ts";
import type { Bridge, StdioFlags } from "./stdio-bridge.ts";
import { note } from "./terminal.ts";

type Connection = Pick<MachineParts, "endpoint" | "headers" | "fetch">;

const REOPEN_ID = "toolyard-reopen";
const GOODBYE_MS = 1000;
const TIMED_RECONNECTS = 3;
const RECONNECTION = {
  initialReconnectionDelay: 1000,
  maxReconnectionDelay: 1000,
  reconnectionDelayGrowFactor: 1,
  maxRetries: Infinity,
};

/** For the Toolyard of `TOOLYARD_URL` or of `toolyard login`. A machine that is signed in knows its linked folders itself. */
export async function openRemoteBridge(
  settings: Settings,
  { url, key }: { url: string; key: string },
  flags: StdioFlags,
): Promise<Bridge> {
  const login = activeLogin(settings);
  const { folders } = login ? readState(settings.home, url) : { folders: {} as Record<string, string> };
  const candidates = Object.keys(folders).filter((folder) => folders[folder] === (flags.project ?? folders[folder]));
  const checkout = linkedCheckout(process.cwd(), candidates);
  const project = flags.project ?? (checkout && folders[checkout.linked]) ?? OWN_SCOPE;
  const scopePath = project === OWN_SCOPE ? "" : `/projects/${encodeURIComponent(project)}`;
  const serverPath = flags.server ? `/servers/${encodeURIComponent(flags.server)}` : "";
  const connection = {
    endpoint: new URL(`/mcp${scopePath}${serverPath}`, url),
    headers: { ...accessHeaders(key), [BRIDGE_HEADER]: randomUUID() },
    fetch: await fetchFor({ isLocal: false }),
  };
  if (!login || !checkout) return new RemoteBridge(connection);
  const programs = new AgreedPrograms(settings, login, checkout);
  // A project that is linked as one gateway entry has no commands in its file to say yes to.
  if (programs.entries().has(`toolyard-${project}`)) return new RemoteBridge(connection);
  const programFor = programs.programFor.bind(programs);
  const offering = { ...connection, headers: { ...connection.headers, [MACHINE_HEADER]: "1" } };
  return new RemoteBridge(offering, new MachineServers({ ...offering, programFor }));
}

/** Speaks Streamable HTTP, which passes any proxy. It keeps its session until the gateway says that it has ended. */
class RemoteBridge implements Bridge {
  readonly #connection: Connection;
  readonly #machine: MachineServers | undefined;
  readonly #open = new Map<RequestId, { abort: AbortController; isEndless: boolean }>();
  readonly #headerParams = new Map<unknown, HeaderParam[]>();
  readonly #transport: StreamableHTTPClientTransport;
  #initialize: JsonObject | undefined;
  #onIdle: (() => void) | undefined;
  #handshake: Promise<void> = Promise.resolve();
  #reopening: Promise<void> | undefined;
  /** Opens the session's stream again, once Toolyard is known to be back. */
  #listenAgain: (() => void) | undefined;

  constructor(connection: Connection, machine?: MachineServers) {
    this.#connection = connection;
    this.#machine = machine;
    const messages = new HttpMessages();
    this.#transport = new StreamableHTTPClientTransport(connection.endpoint, {
      requestInit: { headers: connection.headers },
      fetch: messages.read(connection.fetch),
      reconnectionOptions: RECONNECTION,
      reconnectionScheduler: (reconnect, delayMs, failures) => {
        if (failures < TIMED_RECONNECTS) setTimeout(reconnect, delayMs);
        else this.#listenAgain = reconnect;
      },
    });
    this.#transport.onmessage = (message) => {
      messages.restore(message);
      this.#receive(message);
    };
    void this.#transport.start();
  }

  forward(line: Buffer): void {
    const message = parse(line.toString());
    if (!message) return;
    // A client need not wait for the handshake's answer, but what follows must carry its session.
    const sent = this.#handshake.then(() => this.#send(message));
    if (message.method === "initialize") this.#handshake = sent;
  }

  async #send(message: JsonObject): Promise<void> {
    const id = typeof message.method === "string" ? (message.id as RequestId | undefined) : undefined;
    const params = objectAt(message, "params");
    const abort = new AbortController();
    if (id !== undefined) this.#open.set(id, { abort, isEndless: message.method === "subscriptions/listen" });
    if (message.method === "notifications/cancelled") {
      // Without a handshake this is 2026-07-28, where closing the request is the cancel.
      if (!this.#initialize) this.#open.get(params.requestId as RequestId)?.abort.abort();
      this.#settle(params.requestId as RequestId);
    }
    const mirrored =
      message.method === "tools/call"
        ? paramHeaderValues(this.#headerParams.get(params.name) ?? [], params.arguments)
        : [];
    const options = {
      requestSignal: abort.signal,
      headers: Object.fromEntries(mirrored.map(([header, value]) => [header, encodeHeaderValue(value)])),
      onRequestStreamEnd: () =>
        this.#fail(id, new RpcError(INTERNAL_ERROR, "Toolyard stopped before it answered. The request may have run.")),
    };
    await this.#machine?.ready();
    const session = this.#transport.sessionId;
    const send = (): Promise<void> => this.#transport.send(message as JSONRPCMessage, options);
    try {
      await send().catch(async (error: unknown) => {
        if (!session || httpStatusOf(error) !== 404 || refusalIn(error)?.code !== INVALID_REQUEST) throw error;
        // The session has ended, so the gateway ran nothing.
        if (this.#transport.sessionId === session)
          await (this.#reopening ??= this.#reopen().finally(() => (this.#reopening = undefined)));
        return send();
      });
      if (message.method === "initialize") this.#initialize = message;
      this.#listenAgain?.();
      this.#listenAgain = undefined;
    } catch (error) {
      const unreachable = `Toolyard cannot be reached: ${messageOf((error as Error).cause ?? error)}`;
      this.#fail(id, refusalIn(error) ?? new RpcError(INTERNAL_ERROR, unreachable));
    }
  }

  async idle(): Promise<void> {
    await this.#handshake;
    if (!this.#isIdle()) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  async leave(): Promise<void> {
    const { endpoint, headers, fetch } = this.#connection;
    const { sessionId } = this.#transport;
    const goodbye = fetch(endpoint, {
      method: "DELETE",
      headers: { ...headers, ...(sessionId && { "mcp-session-id": sessionId }) },
      signal: AbortSignal.timeout(GOODBYE_MS),
    });
    await Promise.all([goodbye.catch(() => {}), this.#machine?.close()]);
  }

  /** The stream follows by itself. `notifications/initialized` would open a second one, and each would end the other. */
  async #reopen(): Promise<void> {
    await this.#transport.send({ ...this.#initialize, id: REOPEN_ID } as JSONRPCMessage);
    write(JSON.stringify({ jsonrpc: "2.0", method: "notifications/tools/list_changed" }));
  }

  #receive(message: JSONRPCMessage): void {
    const { protocolVersion, tools } = objectAt(message, "result");
    if (typeof protocolVersion === "string") this.#transport.setProtocolVersion(protocolVersion);
    for (const tool of Array.isArray(tools) ? (tools as ToolDefinition[]) : [])
      this.#headerParams.set(tool.name, headerParamsOf(tool.inputSchema) ?? []);
    if ("id" in message && message.id === REOPEN_ID) return;
    write(withLargeIds(JSON.stringify(message)));
    if (!("method" in message)) this.#settle(message.id as RequestId);
  }

  #fail(id: RequestId | undefined, error: RpcError): void {
    if (id === undefined || !this.#open.has(id)) return;
    note(error.message);
    write(error.json(id));
    this.#settle(id);
  }

  #settle(id: RequestId): void {
    this.#open.delete(id);
    if (this.#onIdle && this.#isIdle()) this.#onIdle();
  }

  #isIdle(): boolean {
    return this.#open.values().every(({ isEndless }) => isEndless);
  }
}

function write(json: string): void {
  process.stdout.write(asLine(json));
}

/** The JSON-RPC error in the body of a refused request. A proxy's own JSON holds none. */
function refusalIn(error: unknown): RpcError | undefined {
  const body = attempt(() => parseMessage(String(objectAt(error, "data").text)));
  const { code, message, data } = objectAt(body, "error");
  return typeof code === "number" && typeof message === "string" ? new RpcError(code, message, { data }) : undefined;
}

function parse(line: string): JsonObject | undefined {
  if (line.trim() === "") return undefined;
  try {
    const message = parseMessage(line.trimStart());
    if (isJsonObject(message)) return message;
    write(new RpcError(INVALID_REQUEST, "Send one JSON-RPC message a line.").json(null));
  } catch {
    write(new RpcError(PARSE_ERROR, "That line is not valid JSON.").json(null));
  }
}
