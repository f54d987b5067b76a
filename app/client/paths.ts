/** A page of a scope, such as `scopePath("me", "servers")`. The prefix keeps slugs apart from top-level pages. */
export function scopePath(scope: string, page = ""): string {
  return `/s/${scope}${page && `/${page}`}`;
}

/** `servers/new` adds a server, so one that is called "new" goes behind a `~`, which no name can hold. */
export function serverPath(scope: string, name: string, query?: Record<string, string>): string {
  return scopePath(scope, `servers/${name === "new" ? "~new" : name}${query ? `?${new URLSearchParams(query)}` : ""}`);
}

/** Stays encoded, as it goes into the paths of the API. No name needs decoding. */
export function serverNameIn(segment: string): string {
  return segment.replace(/^~/, "");
}

export function tracePath(id: number): string {
  return `/traces/${id}`;
}

export function sessionPath(session: string): string {
  return `/traces/sessions/${encodeURIComponent(session)}`;
}

/** Pages that have no sidebar. An unknown address has one, because that is how its page was built. */
export function isBarePath(path: string): boolean {
  return isOpenPath(path) || ["/consent", "/consent/machine"].includes(path);
}

/** Pages that need no sign-in. */
export function isOpenPath(path: string): boolean {
  return ["/signin", "/invite"].includes(path);
}
