// Who gets past each route's check, written by hand. `:scope` is the project `shop`.

/**
 * The first six are people in a browser. `local` is a command on the host. The credentials all belong to the project's
 * manager, so that only the kind of credential can be what stops them.
 */
export const ACTORS = [
  ...["owner", "admin", "manager", "editor", "viewer", "outsider"],
  ...["local", "manageKey", "projectManageKey", "toolKey", "machine", "oauthToken", "signedOut"],
] as const;

const OWNER = ["owner", "local"];
const ADMINS = [...OWNER, "admin"];
const MANAGERS = [...ADMINS, "manager", "projectManageKey"];
const EDITORS = [...MANAGERS, "editor"];
const VIEWERS = [...EDITORS, "viewer"];
const READERS = [...VIEWERS, "machine"];
const CALLERS = [...READERS, "toolKey"];
const BROWSERS = ["owner", "admin", "manager", "editor", "viewer", "outsider"];
const ACCOUNTS = [...BROWSERS, "local", "manageKey"];
const ACCOUNT_READERS = [...ACCOUNTS, "machine"];
const NOT_TOOL_KEYS = [...ACCOUNT_READERS, "projectManageKey"];
const SIGNED_IN = [...NOT_TOOL_KEYS, "toolKey"];
const ANYONE = [...ACTORS];

/** By default a path names nothing that exists and a body is invalid, so that passing the check changes nothing. */
export type Row = string[] | { passes: string[]; name?: string; body?: object };

export const OUTSIDE_THE_API: Record<string, Row> = {
  "GET /healthz": ANYONE,
  "GET /metrics": ADMINS,
  "GET /client-metadata.json": ANYONE,
};

export const API: Record<string, Row> = {
  "GET /openapi.json": ANYONE,
  "GET /events": ACCOUNT_READERS,

  "GET /me": SIGNED_IN,
  "PATCH /me": BROWSERS,
  "GET /me/sign-in": BROWSERS,
  "PUT /me/password": BROWSERS,
  "DELETE /me/providers/:id": BROWSERS,
  "POST /sign-in-links": ["local"],

  "GET /people": ADMINS,
  "POST /people": ADMINS,
  "PATCH /people/:person": ADMINS,
  "DELETE /people/:person": ADMINS,
  "POST /people/:person/link": ADMINS,
  "DELETE /people/:person/link": ADMINS,
  "POST /invitations/look": ANYONE,
  "POST /invitations/accept": ANYONE,
  "GET /sign-in-providers": ADMINS,
  "PUT /sign-in-providers/:id": ADMINS,
  "DELETE /sign-in-providers/:id": ADMINS,
  "GET /audit": ADMINS,
  "GET /scopes/:scope/audit": MANAGERS,
  "GET /preferences": ADMINS,
  "PATCH /preferences": ADMINS,

  "GET /consent": BROWSERS,
  "POST /consent": BROWSERS,
  "POST /machine-logins": ANYONE,
  "POST /machine-logins/poll": ANYONE,
  "GET /machine-logins/:code": BROWSERS,
  "PUT /machine-logins/:code": BROWSERS,

  "GET /keys": NOT_TOOL_KEYS,
  "DELETE /keys/:id": NOT_TOOL_KEYS,
  "POST /scopes/:scope/keys": READERS,

  "GET /scopes": ACCOUNT_READERS,
  "POST /scopes": ACCOUNTS,
  "GET /scopes/:scope": READERS,
  "PATCH /scopes/:scope": EDITORS,
  "DELETE /scopes/:scope": MANAGERS,
  "GET /scopes/:scope/members": READERS,
  "PUT /scopes/:scope/members/:person": MANAGERS,
  "DELETE /scopes/:scope/members/:person": MANAGERS,

  "GET /scopes/:scope/servers": READERS,
  "POST /scopes/:scope/servers": EDITORS,
  "POST /scopes/:scope/open": READERS,
  "POST /scopes/:scope/check": READERS,
  "POST /scopes/:scope/openapi": EDITORS,
  "POST /scopes/:scope/servers/:name/openapi": EDITORS,
  "GET /scopes/:scope/registry": EDITORS,
  "GET /scopes/:scope/registry/server": EDITORS,
  "GET /scopes/:scope/servers/:name/update": EDITORS,
  "POST /scopes/:scope/trials": EDITORS,
  "GET /scopes/:scope/servers/:name": READERS,
  "PATCH /scopes/:scope/servers/:name": EDITORS,
  "DELETE /scopes/:scope/servers/:name": EDITORS,
  "PUT /scopes/:scope/servers/:name/narrowing": VIEWERS,
  "POST /scopes/:scope/servers/:name/reconnect": READERS,
  "GET /scopes/:scope/servers/:name/log": READERS,
  "GET /scopes/:scope/history": READERS,
  "POST /scopes/:scope/history/:id/revert": EDITORS,

  "GET /client-files": OWNER,
  "POST /scopes/:scope/import/preview": EDITORS,
  "POST /scopes/:scope/import": EDITORS,
  "GET /scopes/:scope/export": READERS,

  "GET /scopes/:scope/secrets": READERS,
  "PUT /scopes/:scope/secrets/:name": MANAGERS,
  "DELETE /scopes/:scope/secrets/:name": MANAGERS,
  "GET /secrets/:name": ["local", "machine"],
  "POST /scopes/:scope/servers/:name/grant": VIEWERS,

  "GET /scopes/:scope/sign-ins": READERS,
  "GET /scopes/:scope/servers/:name/sign-in": READERS,
  "POST /scopes/:scope/servers/:name/sign-in": READERS,
  "DELETE /scopes/:scope/servers/:name/sign-in": READERS,
  "DELETE /scopes/:scope/servers/:name/sign-in/attempt": READERS,
  "POST /oauth/finish": NOT_TOOL_KEYS,
  "GET /oauth/callback": ANYONE,

  "GET /scopes/:scope/tools": CALLERS,
  "GET /scopes/:scope/tools/:name": CALLERS,
  "POST /scopes/:scope/calls": CALLERS,
  "GET /scopes/:scope/search": CALLERS,
  "POST /scopes/:scope/servers/:name/browse": VIEWERS,
  "POST /scopes/:scope/runs": CALLERS,
  "GET /results/:id": SIGNED_IN,
  "GET /scopes/:scope/scripts": READERS,
  "POST /scopes/:scope/scripts": EDITORS,
  "DELETE /scopes/:scope/scripts/:name": EDITORS,

  "GET /approvals": ACCOUNT_READERS,
  "POST /approvals/:id": { passes: [...BROWSERS, "local"], body: { choice: "deny" } },
  "GET /scopes/:scope/approval-rules": READERS,
  "PUT /scopes/:scope/approval-rules": EDITORS,
  "GET /scopes/:scope/workspace": ADMINS,
  "PUT /scopes/:scope/workspace": ADMINS,
  "DELETE /scopes/:scope/workspace": ADMINS,
  "GET /scopes/:scope/servers/:name/pin": READERS,
  "POST /scopes/:scope/servers/:name/pin": { passes: EDITORS, name: "echo", body: { hashes: ["unknown"] } },
  "DELETE /scopes/:scope/servers/:name/pin": { passes: EDITORS, name: "echo" },

  "GET /traces": NOT_TOOL_KEYS,
  "GET /traces/:id": NOT_TOOL_KEYS,
  "DELETE /traces/:id": NOT_TOOL_KEYS,
  "GET /traces/:id/tokens": NOT_TOOL_KEYS,
  "PUT /traces/:id/shared": NOT_TOOL_KEYS,
  "GET /scopes/:scope/usage": READERS,
  "GET /scopes/:scope/cost": READERS,
  "GET /scopes/:scope/cost/agents": READERS,
  "POST /scopes/:scope/servers/:name/cost": VIEWERS,
  "GET /scopes/:scope/advice": READERS,
  "GET /agent-logs": OWNER,
  "PATCH /agent-logs/:agent": OWNER,
  "GET /agents": OWNER,
  "POST /agents/:agent/connect": OWNER,
  "POST /agents/:agent/disconnect": OWNER,

  "GET /links": ACCOUNT_READERS,
  "POST /links": OWNER,
  "POST /links/agent": OWNER,
  "POST /links/sync": OWNER,
  "GET /scopes/:scope/sync": ["local", "machine"],
  "GET /scopes/:scope/sync/version": ["local", "machine"],
  "GET /scopes/:scope/sync/digests": CALLERS,
  "GET /scopes/:scope/link": READERS,
  "PATCH /scopes/:scope/link": OWNER,
  "DELETE /scopes/:scope/link": OWNER,
  "POST /scopes/:scope/link/write": OWNER,
  "POST /scopes/:scope/link/settle": EDITORS,
  "GET /scopes/:scope/link/writes": OWNER,
  "POST /scopes/:scope/link/writes/:number/undo": OWNER,
  "GET /scopes/:scope/link/pi-settings": OWNER,
  "PATCH /scopes/:scope/link/pi-settings": OWNER,
};

/** Who gets in at each gateway URL, whatever the method. Here the people bring a tool key of their own. */
export const GATEWAY: Record<string, string[]> = {
  "/mcp": ["outsider", "local", "manageKey", "machine"],
  "/mcp/projects/shop": [...CALLERS, "oauthToken"],
  "/mcp/projects/shop/servers/echo": CALLERS,
};

export const GATEWAY_METHODS = [
  ...["initialize", "ping", "server/discover", "subscriptions/listen", "logging/setLevel", "completion/complete"],
  ...["tools/list", "tools/call", "prompts/list", "prompts/get", "resources/list", "resources/templates/list"],
  ...["resources/read", "resources/subscribe", "resources/unsubscribe", "notifications/cancelled"],
];
