import { expect, vi } from "vitest";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { notesServer } from "./notes.ts";

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 15_000, interval: 30 });

/** One Toolyard for a test file, with what the guardrail tests ask of it. */
export function guardedYard(env?: Record<string, string>) {
  const yard = sharedToolyard(env);
  let projects = 0;
  return Object.assign(yard, {
    async addNotes(options?: object, entry?: object) {
      const notes = notesServer(yard.scratch);
      return { ...notes, ...(await yard.add({ ...notes.entry, ...entry }, options)) };
    },

    /** A project with a notes server, and a client of its gateway. */
    async addProject(options?: object, name = "notes") {
      const { api } = yard.toolyard;
      const slug = `p${++projects}`;
      const notes = notesServer(yard.scratch);
      await api.post("/scopes", { slug });
      await yard.toolyard.addServer(name, notes.entry, { runsOn: "host", ...options }, slug);
      const key = await yard.toolyard.createKey({}, slug);
      const gateway = await yard.connect({}, `/mcp/projects/${slug}`, key);
      return { ...notes, slug, gateway, path: `/scopes/${slug}/servers/${name}` };
    },

    waiting: (count = 1) =>
      eventually(async () => {
        const { approvals } = await yard.toolyard.api.get("/approvals");
        expect(approvals).toHaveLength(count);
        return approvals;
      }),

    answer: ({ id }: { id: string }, choice: string, reason?: string) =>
      yard.toolyard.api.post(`/approvals/${id}`, { choice, reason }),

    /** The first call of a trace, once it has finished. Without an id, of the newest trace. */
    tracedCall: (id?: number) =>
      eventually(async () => {
        const { api } = yard.toolyard;
        const { detail } = await api.get(`/traces/${id ?? (await api.get("/traces?limit=1")).traces[0].id}`);
        expect(detail.calls[0].outcome).not.toBe("running");
        return detail.calls[0];
      }),
  });
}
