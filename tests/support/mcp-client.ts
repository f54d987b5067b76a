import { Client, type ClientOptions, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

/** A real SDK client of the gateway. `modern` speaks 2026-07-28; otherwise it opens a stateful session. */
export async function connectClient(
  url: string,
  key: string,
  { modern = false, ...options }: ClientOptions & { modern?: boolean } = {},
) {
  const client = new Client(
    { name: "test-client", version: "1" },
    { ...options, ...(modern && { versionNegotiation: { mode: { pin: "2026-07-28" } } }) },
  );
  await client.connect(
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${key}` } } }),
  );
  const call = async (name: string, args: Record<string, unknown> = {}) => {
    const result: any = await client.callTool({ name, arguments: args });
    const text = result.content.flatMap((block: any) => block.text ?? []).join("\n") as string;
    return { ...result, text, errorCode: result._meta?.["toolyard/error"] as string | undefined };
  };
  return {
    client,
    call,
    toolNames: async () => (await client.listTools(undefined, { cacheMode: "refresh" })).tools.map(({ name }) => name),
    script: (code: string) => call("codemode", { code }),
    close: () => client.close(),
  };
}
