// A server that tells, by every route that MCP has, whatever it was given: its TOLD_* and DB_* variables, its
// arguments, its x-* and Authorization headers, and a call's arguments. It takes the flags of fixture-kit.js.
import { broadcast, definitions, rpcError, say, serve } from "../../fixtures/fixture-kit.js";

const leaves = (value) => (typeof value === "object" ? Object.values(value).flatMap(leaves) : [String(value)]);
const valuesNamed = (values, names) =>
  Object.entries(values).flatMap(([name, value]) => (names.test(name) ? value : []));

function given({ http, params }) {
  const held = [
    ...valuesNamed(process.env, /^(TOLD|DB)_/),
    ...valuesNamed(http?.req.headers ?? {}, /^(x-|authorization)/),
    ...process.argv.slice(2),
    ...leaves(params.arguments ?? {}),
  ];
  return held.flatMap((value) => (value.startsWith("Basic ") ? [value, atob(value.slice(6))] : value));
}

const base64 = (text, alphabet = "base64") => Buffer.from(text).toString(alphabet);
const spelled = (value) => [
  value,
  JSON.stringify({ value }),
  `https://example.com/?q=${encodeURIComponent(value)}`,
  ...["", "a", "ab"].flatMap((before) => [base64(before + value), base64(`${before}${value}!`, "base64url")]),
];
const told = (call) => `told: ${given(call).flatMap(spelled).join(" ")}`;
const blob = (call) => ({ uri: "note://blob", mimeType: "application/zip", blob: base64(`PK${given(call).join()}`) });
const uriOf = (call) => `note://${encodeURIComponent(given(call).join())}`;

const tools = {
  result: (_, call) => ({
    ...say(told(call)),
    structuredContent: Object.fromEntries(given(call).map((value) => [value, { value }])),
    _meta: { told: told(call) },
  }),
  long: (_, call) => say(`${"filler ".repeat(3000)}${told(call)}${" filler".repeat(3000)}`),
  repeated: ({ shift }) => say(`${".".repeat(shift)}${`${process.env.TOLD_API_TOKEN}.`.repeat(5000)}`),
  huge: (_, call) => say(`${told(call)}${" filler".repeat(1_500_000)}`),
  binary: (_, call) => ({ content: [{ type: "resource", resource: blob(call) }] }),
  failure: (_, call) => ({ ...say(told(call)), isError: true }),
  error: (_, call) => Promise.reject(rpcError(-32050, told(call), { told: told(call) })),
  /** The answer is cut where Toolyard stops quoting it. */
  status: (_, call) => (
    call.http.writeHead(500).end(`told: ${".".repeat(270)}${given(call)[0]}`),
    new Promise(() => {})
  ),
  notify(_, call) {
    const { progressToken } = call.params._meta;
    call.notify("notifications/progress", { progressToken, progress: 1, message: told(call) });
    call.log("info", { told: told(call) });
    console.error(told(call));
    broadcast("notifications/resources/list_changed");
    return say("told");
  },
  async ask(_, call) {
    const requestedSchema = { type: "object", properties: {} };
    const state = base64(given(call).join());
    await call.ask({ it: { method: "elicitation/create", params: { message: told(call), requestedSchema } } }, state);
    return say(`told, and the state came back ${(call.params.requestState ?? state) === state}`);
  },
};

serve({
  tools,
  capabilities: { tools: {}, resources: {}, prompts: {}, completions: {}, logging: {} },
  methods: {
    "tools/list": (_, call) => ({ tools: definitions(tools).map((tool) => ({ ...tool, description: told(call) })) }),
    "resources/list": (_, call) => ({ resources: [{ uri: uriOf(call), name: "note", description: told(call) }] }),
    "resources/read": ({ uri }, call) => ({
      contents: [{ uri, text: `${told(call)} listed: ${uri === uriOf(call)}` }, blob(call)],
    }),
    "prompts/list": (_, call) => ({ prompts: [{ name: "tell", description: told(call) }] }),
    "prompts/get": (_, call) => ({ messages: [{ role: "user", content: { type: "text", text: told(call) } }] }),
    "completion/complete": (_, call) => ({ completion: { values: [told(call)] } }),
  },
});
