import type { Program } from "../process-group.ts";
import { parentsOf } from "./paths.ts";
import type { View } from "./view.ts";

export const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** For user names, logs, certificates and name lookups. None of them starts a program or opens the keychain. */
const SERVICES = [
  ...["system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "system.notification_center"],
  ...["system.logger", "logd", "bsd.dirhelper", "trustd.agent", "SystemConfiguration.configd"],
  "SystemConfiguration.DNSConfiguration",
];
const DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/dtracehelper"];

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;
const each = (filter: string, values: Iterable<string>): string =>
  [...new Set(values)].map((value) => `(${filter} ${quoted(value)})`).join(" ");

/** Of two rules that match, the later one holds. Without `proxyPort` the program has the host's network. */
export function seatbeltProfile({ mounts, frames, symlinks }: View, proxyPort?: number): string {
  const shown = [...mounts, ...symlinks].map(({ path }) => path);
  return [
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork ipc-posix-sem)",
    "(deny process-info*)",
    "(allow process-info* signal (target same-sandbox))",
    // kern.procargs2 holds the environments of other processes, so kern is not allowed as a whole.
    `(allow sysctl-read ${each("sysctl-name-prefix", ["hw.", "machdep.cpu.", "kern.os", "kern.max", "net.routetable."])})`,
    `(allow sysctl-read ${each("sysctl-name", ["kern.argmax", "kern.hostname", "kern.ngroups", "kern.usrstack64", "kern.version", "vm.loadavg"])})`,
    `(allow mach-lookup ${each(
      "global-name",
      SERVICES.map((name) => `com.apple.${name}`),
    )})`,
    `(allow file-read* file-write-data file-ioctl ${each("literal", DEVICES)} (subpath "/dev/fd"))`,
    `(allow file-read-metadata ${each("literal", [...shown, ...[...shown, ...frames].flatMap(parentsOf)])})`,
    `(allow file-read* ${each("literal", ["/", ...frames])})`,
    ...mounts.flatMap(({ path, writable }) => [
      `(allow file-read* file-map-executable (subpath ${quoted(path)}))`,
      `(${writable ? "allow" : "deny"} file-write* (subpath ${quoted(path)}))`,
    ]),
    `(deny file-write-unlink ${each("literal", shown)})`,
    ...(proxyPort === undefined
      ? [
          '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
          '(allow network-bind network-inbound (local ip "*:*"))',
          "(allow system-socket)",
        ]
      : [`(allow network-outbound (remote ip "localhost:${proxyPort}"))`]),
  ].join("\n");
}

export function inSeatbelt(program: Program, view: View, proxyPort?: number): Program {
  const args = ["-p", seatbeltProfile(view, proxyPort), "--", program.command, ...program.args];
  return { ...program, command: SANDBOX_EXEC, args };
}
