import { hash } from "node:crypto";
import { z } from "zod";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import { undoSchema } from "../kit/settings/file-edits.ts";

/** What `connect` did to one agent, by the agent's id. It is the only copy of the entries that were cut out. */
export const CONNECTED_AGENTS = defineKind({
  name: "connected-agent",
  schema: z.object({
    /** The variables that said where the agent's files are. */
    places: z.record(z.string(), z.string()),
    taken: z.array(
      z.object({
        /** The agent's name for the server, and a digest of its entry there. */
        name: z.string(),
        digest: z.string(),
        /** Which server it is in Toolyard. */
        identity: z.string(),
        /** Why it did not work there, and so is still in the agent's file too. */
        failure: z.string().optional(),
      }),
    ),
    files: z.record(z.string(), undoSchema.extend({ wasMissing: z.boolean(), wasPrivate: z.boolean() })),
  }),
  owner: "installation",
  topic: "servers",
});

export const digestOf = (value: unknown): string => hash("sha256", JSON.stringify(value), "base64url");

export type AgentRecord = ValueOf<typeof CONNECTED_AGENTS>;
