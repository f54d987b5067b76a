/** A page of a scope, such as `scopePath("me", "servers")`. The prefix keeps slugs apart from top-level pages. */
export function scopePath(scope: string, page = ""): string {
  return `/s/${scope}${page && `/${page}`}`;
}

/** `servers/new` adds a server, so one that is called "new" goes behind a `~`, which no name can hold. */
export function serverPath(scope: string, name: string, query?: Record<string, string>): string {
  return scopePath(scope, `servers/${name === "new" ? "~new" : name}${query ? `?${new URLSearchParams(query)}` : ""}`);
}

export function serverNameIn(segment: string): string {
  return decodeURIComponent(segment).replace(/^~/, "");
}

export function tracePath(id: number): string {
  return `/traces/${id}`;
}

/** Pages that need no sign-in, and have no sidebar. */
export function isOpenPath(path: string): boolean {
  return /^\/signin(\/|$)/.test(path);
}
