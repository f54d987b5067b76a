import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { freshToolyard } from "../support/fresh.ts";
import { echoServer } from "../support/servers.ts";

test("a body of unknown length is read, and refused past the limit", async () => {
  const { url } = await freshToolyard();
  const statusOf = async (machine: string) => {
    const body = Readable.from([Buffer.from(JSON.stringify({ machine }))]);
    const init = { method: "POST", headers: { "content-type": "application/json" }, body, duplex: "half" };
    return (await fetch(`${url}/api/v1/machine-logins`, init as unknown as RequestInit)).status;
  };
  expect(await statusOf("laptop")).toBe(200);
  expect(await statusOf("x".repeat(16 * 1024 * 1024))).toBe(413);
});

test("a field that a route does not take is named, and nothing is done", async () => {
  const { api, addServer } = await freshToolyard();
  await addServer("echo", echoServer());
  const { revision } = await api.get("/scopes/me/servers/echo");
  const { keys } = await api.get("/keys");
  const patch = (body: object) => api.patch("/scopes/me/servers/echo", { entry: { timeout: 5 }, ...body });

  await expect(api.post("/scopes/me/keys", { servers: ["echo"] })).rejects.toThrow("servers: This request takes no");
  await expect(patch({ exposure: "hidden" })).rejects.toThrow("exposure: This request takes no");
  await expect(patch({ options: { readonly: true } })).rejects.toThrow("options.readonly: This request takes no");
  await expect(patch({ options: { pinned: true } })).rejects.toThrow("options.pinned: This request takes no");
  expect((await api.get("/scopes/me/servers/echo")).revision).toBe(revision);
  expect((await api.get("/keys")).keys).toHaveLength(keys.length);
});

test("a saved script may be sent back as it was read", async () => {
  const { api } = await freshToolyard();
  await api.post("/scopes/me/scripts", { name: "one", description: "One", code: "return 1", parameters: [] });
  const [read] = (await api.get("/scopes/me/scripts")).scripts;
  expect(await api.post("/scopes/me/scripts", { ...read, code: "return 2" })).toMatchObject({ code: "return 2" });
});

test("headers or variables that are no object are refused by field", async () => {
  const { api, addServer } = await freshToolyard();
  const entry = { url: "http://127.0.0.1:9/mcp" };
  await addServer("remote", entry);
  for (const field of ["headers", "env"])
    for (const value of ["A: b", ["K=v"], 5, true]) {
      const answers = [
        await api.request("POST", "/scopes/me/servers", { name: "other", entry: { ...entry, [field]: value } }),
        await api.request("PATCH", "/scopes/me/servers/remote", { entry: { [field]: value } }),
      ];
      for (const { body } of answers)
        expect(body.error?.fields).toEqual({ [field]: "Must be an object of names and values." });
    }
});
