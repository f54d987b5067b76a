import { isIP } from "node:net";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import ipaddr from "ipaddr.js";
import type { Settings } from "../domain/settings.ts";
import { isPublicAddress } from "../upstream/network/outbound.ts";

/** Who sent a request, for throttles and the audit log. Undefined for a command that runs without a server. */
export function clientAddress(context: Context, { publicUrl }: Settings): string | undefined {
  const peer = (context.env as HttpBindings | undefined)?.incoming.socket.remoteAddress;
  if (peer === undefined) return undefined;
  // Toolyard itself speaks no TLS, so an https address means a proxy. Only the last entry is the proxy's own word.
  const isProxy = publicUrl?.startsWith("https:") && !isPublicAddress(peer);
  const forwarded = (isProxy && context.req.header("x-forwarded-for")?.split(",").at(-1)?.trim()) || "";
  return ipaddr.process(isIP(forwarded) ? forwarded : peer).toString();
}
