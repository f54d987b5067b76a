import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { Scratch } from "../support/scratch.ts";
import type { RunningToolyard } from "../support/toolyard.ts";

export const MIB = 1024 * 1024;

export const hasProc = process.platform === "linux";
if (!hasProc) process.stderr.write("SKIPPED: the fault checks that read /proc need Linux.\n");

/** Every server that Toolyard started, with its children: they all work in a folder under its home. */
export function serverProcesses({ toolyardHome }: Scratch) {
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      try {
        return pid > 0 && readlinkSync(`/proc/${pid}/cwd`).startsWith(toolyardHome);
      } catch {
        return false;
      }
    });
}

export function usageOf({ child }: RunningToolyard) {
  const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
  const field = (name: string) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(status)![1]);
  return {
    residentMib: Math.round(field("VmRSS") / 1024),
    threads: field("Threads"),
    openFiles: readdirSync(`/proc/${child.pid}/fd`).length,
  };
}

export async function metricOf({ url, scratch }: RunningToolyard, name: string) {
  const { token } = JSON.parse(readFileSync(`${scratch.toolyardHome}/server.json`, "utf8"));
  const text = await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).text();
  return Number(new RegExp(`^${name} (\\S+)`, "m").exec(text)![1]);
}
