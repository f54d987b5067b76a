import { randomUUID } from "node:crypto";
import { type JSONRPCMessage, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, RpcError, type RequestId } from "../domain/rpc-error.ts";
import { objectAt } from "../gateway/client-request.ts";
import { messageOf } from "../domain/errors.ts";
import { MACHINE_HEADER } from "../domain/machine-frames.ts";
import { parseMessage, withLargeIds } from "../domain/messages.ts";
import { encodeHeaderValue, type HeaderParam, headerParamsOf, paramHeaderValues } from "../domain/param-headers.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import type { Settings } from "../domain/settings.ts";
import { BRIDGE_HEADER } from "../domain/stdio-frames.ts";
import { isJsonObject, type JsonObject, type ToolDefinition } from "../domain/tools.ts";
import { httpStatusOf, isPassing, neverArrived } from "../upstream/failures.ts";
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

/** Speaks Streamable HTTP, which passes any proxy. It opens a new session when the gateway has lost the old one. */
class RemoteBridge implements Bridge {
  readonly #connection: Connection;
  readonly #machine: MachineServers | undefined;
  readonly #open = new Map<RequestId, { abort: AbortController; isEndless: boolean }>();
  readonly #headerParams = new Map<unknown, HeaderParam[]>();
  #transport: Promise<StreamableHTTPClientTransport> | undefined;
  #initialize: JsonObject | undefined;
  #onIdle: (() => void) | undefined;
  #sayGoodbye: (() => Promise<unknown>) | undefined;
  #handshake: Promise<void> = Promise.resolve();

  constructor(connection: Connection, machine?: MachineServers) {
    this.#connection = connection;
    this.#machine = machine;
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
    for (let attempt = 0; ; attempt++) {
      await this.#machine?.ready();
      const connecting = (this.#transport ??= this.#connect());
      let transport: StreamableHTTPClientTransport | undefined;
      try {
        transport = await connecting;
        await transport.send(message as JSONRPCMessage, options);
        if (message.method === "initialize") this.#initialize = message;
        return;
      } catch (error) {
        const [refusal, status] = [refusalIn(error), httpStatusOf(error)];
        // In these cases the gateway ran nothing: it is gone, has a new token, or has ended the session.
        const isGone = neverArrived(error) || status === 401 || (status === 404 && refusal?.code === INVALID_REQUEST);
        // A new session would lose the state of this client's servers, so one request that a proxy dropped keeps the old.
        const isLost = isGone || !transport || (!refusal && !isPassing(error));
        if (isLost && !abort.signal.aborted && this.#transport === connecting) this.#transport = undefined;
        if (!isGone || attempt > 0)
          return this.#fail(
            id,
            refusal ??
              new RpcError(INTERNAL_ERROR, `Toolyard cannot be reached: ${messageOf((error as Error).cause ?? error)}`),
          );
      }
    }
  }

  async idle(): Promise<void> {
    await this.#handshake;
    if (!this.#isIdle()) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  async leave(): Promise<void> {
    await Promise.all([this.#sayGoodbye?.().catch(() => {}), this.#machine?.close()]);
  }

  async #connect(): Promise<StreamableHTTPClientTransport> {
    const messages = new HttpMessages();
    const fetch = messages.read(this.#connection.fetch);
    const { endpoint, headers } = this.#connection;
    const transport = new StreamableHTTPClientTransport(endpoint, { requestInit: { headers }, fetch });
    this.#sayGoodbye = () =>
      fetch(endpoint, {
        method: "DELETE",
        headers: { ...headers, ...(transport.sessionId && { "mcp-session-id": transport.sessionId }) },
        signal: AbortSignal.timeout(GOODBYE_MS),
      });
    transport.onmessage = (message) => {
      messages.restore(message);
      this.#receive(transport, message);
    };
    await transport.start();
    if (this.#initialize) {
      await transport.send({ ...this.#initialize, id: REOPEN_ID } as JSONRPCMessage);
      await transport.send({ jsonrpc: "2.0", method: "notifications/initialized" });
      write(JSON.stringify({ jsonrpc: "2.0", method: "notifications/tools/list_changed" }));
    }
    return transport;
  }

  #receive(transport: StreamableHTTPClientTransport, message: JSONRPCMessage): void {
    const { protocolVersion, tools } = objectAt(message, "result");
    if (typeof protocolVersion === "string") transport.setProtocolVersion(protocolVersion);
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

/** The JSON-RPC error in the body of a refused request. */
function refusalIn(error: unknown): RpcError | undefined {
  try {
    const { code, message, data } = objectAt(parseMessage(String(objectAt(error, "data").text)), "error");
    return new RpcError(typeof code === "number" ? code : INTERNAL_ERROR, String(message), { data });
  } catch {
    return undefined;
  }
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
