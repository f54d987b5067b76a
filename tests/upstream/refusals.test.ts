import { expect, test } from "vitest";
import { type Answer, answeringServer } from "../support/answering-server.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const UNKNOWN = { error: { code: -32601, message: "Method not found" } };

test.each<Answer>([
  { error: { code: -32000, message: "No such workspace" } },
  { status: 400, body: { error: "No such workspace" } },
  { status: 404, body: { error: "No such workspace" } },
])("a refused handshake is quoted, although the other revision was tried after it: %j", async (refusal) => {
  const url = await answeringServer(({ method }) => (refusal.status || method === "initialize" ? refusal : UNKNOWN));
  const server = await yard.add({ url });
  expect((await server.call("any")).error).toMatchObject({
    code: "server_down",
    message: expect.stringContaining("No such workspace"),
  });
});
