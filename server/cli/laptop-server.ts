import type { Login } from "../agents/sync/laptop/laptop-home.ts";
import type { TeamServer } from "../agents/sync/laptop/laptop-round.ts";
import type { MembersFile } from "../agents/sync/laptop/team-file.ts";
import { answerOf } from "../domain/api-answer.ts";
import { shorten } from "../domain/text.ts";
import { loginApi } from "./backend.ts";
import { scopeParam } from "./terminal.ts";

const ANSWER_MAX_MS = 20_000;
const LABEL_MAX_CHARS = 60;

/** A read of a scope carries access tokens, so one is repeated only when its version has changed. */
export function teamServer(login: Login): TeamServer {
  const api = loginApi(login);
  const { sync, keys } = api.scopes[":scope"];
  const inTime = (): { init: RequestInit } => ({ init: { signal: AbortSignal.timeout(ANSWER_MAX_MS) } });
  const known = new Map<string, { file: MembersFile; version: string }>();
  return {
    url: login.url,
    async fileOf(project) {
      const param = scopeParam({ project });
      const last = known.get(project);
      const now = last && (await answerOf(sync.version.$get({ param }, inTime())));
      const read = last && last.version === now?.version ? last : await answerOf(sync.$get({ param }, inTime()));
      known.set(project, read);
      return read.file;
    },
    keys: {
      list: async () => (await answerOf(api.keys.$get({}, inTime()))).keys,
      create: ({ scope, server }, label) =>
        answerOf(keys.$post({ param: { scope }, json: { server, label: shorten(label, LABEL_MAX_CHARS) } }, inTime())),
      revoke: (id) => answerOf(api.keys[":id"].$delete({ param: { id } }, inTime())),
    },
  };
}
