import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findProgram } from "./programs.ts";
import { ROOT } from "./scratch.ts";

const nginx = findProgram("nginx", "nginx", ["/usr/sbin"]);
export const hasNginx = nginx !== undefined;

/** Runs the nginx.conf of the docs on loopback, with a new certificate and without affinity. */
export async function startNginx(port: number, replicaPorts: number[]) {
  const folder = mkdtempSync(join(tmpdir(), "yard-nginx-"));
  chmodSync(folder, 0o755);
  const certificateFile = join(folder, "certificate.pem");
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync(
    "openssl",
    [
      "req",
      "-x509",
      "-newkey",
      "rsa:2048",
      "-nodes",
      "-keyout",
      join(folder, "key.pem"),
      "-out",
      certificateFile,
      ...subject,
    ],
    { stdio: "ignore" },
  );
  const site = readFileSync(join(ROOT, "docs/deploy/nginx.conf"), "utf8")
    .replace(/^ *hash .*$/m, "")
    .replace(/toolyard-(\d):4747/g, (_, number) => `127.0.0.1:${replicaPorts[number - 1]}`)
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll("/etc/toolyard", folder);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((use) => `${use}_temp_path ${folder}/${use};`)
    .join(" ");
  writeFileSync(join(folder, "nginx.conf"), `daemon off; pid ${folder}/pid; events {}\nhttp { ${temporary}\n${site}}`);
  const child = spawn(nginx!, ["-c", join(folder, "nginx.conf"), "-e", join(folder, "error.log")], { stdio: "ignore" });
  const isListening = (socket = connect(port, "127.0.0.1")) =>
    once(socket, "connect").then(
      () => socket.destroy(),
      () => undefined,
    );
  while (!(await isListening())) {
    if (child.exitCode !== null) throw new Error(readFileSync(join(folder, "error.log"), "utf8"));
    await sleep(20);
  }
  return {
    certificateFile,
    async stop() {
      child.kill();
      await once(child, "exit");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
