import { posix, win32 } from "node:path";
import { ToolyardError } from "../domain/errors.ts";

const LAUNCHD_LABEL = "local.toolyard";
const WINDOWS_TASK = "Toolyard";
const RESTART_SECONDS = 10;

/** What is to run at login, and for whom. */
export interface Service {
  words: readonly string[];
  environment: Readonly<Record<string, string>>;
  /** Toolyard's home folder. */
  home: string;
  user: { home: string; configHome?: string; id: number; name: string };
}

type CommandLine = readonly [program: string, ...args: string[]];

/** One system's way to start a program at login. */
export interface ServicePlan {
  /** The first is there exactly while the service is installed. */
  files: [ServiceFile, ...ServiceFile[]];
  start: CommandLine[];
  /** These may fail, where nothing is installed or running. */
  stop: CommandLine[];
  /** Where its output goes, as a path or a command. */
  log: string;
}

interface ServiceFile {
  path: string;
  text: string;
  encoding?: "utf16le";
}

export function servicePlan(platform: NodeJS.Platform, service: Service): ServicePlan {
  const texts = [...service.words, service.home, ...Object.values(service.environment)];
  if (texts.some((text) => /\p{Cc}/u.test(text)))
    throw new ToolyardError("invalid_input", "A service cannot have a line break or a tab in a path or a variable.");
  if (platform === "linux") return systemdPlan(service);
  if (platform === "darwin") return launchdPlan(service);
  if (platform === "win32") return windowsPlan(service);
  throw new ToolyardError("invalid_input", `There is no service for ${platform}. Have it run: toolyard serve`);
}

function systemdPlan({ words, environment, user }: Service): ServicePlan {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
  // systemd refuses a program whose path holds a quote or a backslash, but passes any argument on.
  const command = ["/bin/sh", "-c", 'exec "$@"', "toolyard", ...words];
  const systemctl = (...args: string[]): CommandLine => ["systemctl", "--user", ...args];
  const text = lines(
    "[Unit]",
    "Description=Toolyard, the host for MCP servers",
    "",
    "[Service]",
    `ExecStart=${command.map((word) => quoted(word).replaceAll("$", () => "$$")).join(" ")}`,
    ...Object.entries(environment).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
    "SyslogIdentifier=toolyard",
    "Restart=on-failure",
    `RestartSec=${RESTART_SECONDS}`,
    "# Toolyard lets calls finish, and then stops its servers itself.",
    "KillMode=mixed",
    "",
    "[Install]",
    "WantedBy=default.target",
  );
  return {
    files: [
      { path: posix.join(user.configHome || posix.join(user.home, ".config"), "systemd/user/toolyard.service"), text },
    ],
    start: [systemctl("daemon-reload"), systemctl("enable", "toolyard"), systemctl("restart", "toolyard")],
    stop: [systemctl("disable", "--now", "toolyard")],
    log: "journalctl --user -u toolyard",
  };
}

function launchdPlan({ words, environment, home, user }: Service): ServicePlan {
  const path = posix.join(user.home, "Library/LaunchAgents", `${LAUNCHD_LABEL}.plist`);
  const log = posix.join(home, "service.log");
  const string = (text: string): string => `<string>${xml(text)}</string>`;
  const text = lines(
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<plist version="1.0">',
    "<dict>",
    `  <key>Label</key>${string(LAUNCHD_LABEL)}`,
    "  <key>ProgramArguments</key>",
    "  <array>",
    ...words.map((word) => `    ${string(word)}`),
    "  </array>",
    "  <key>EnvironmentVariables</key>",
    "  <dict>",
    ...Object.entries(environment).map(([name, value]) => `    <key>${xml(name)}</key>${string(value)}`),
    "  </dict>",
    "  <key>RunAtLoad</key><true/>",
    "  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
    `  <key>ThrottleInterval</key><integer>${RESTART_SECONDS}</integer>`,
    "  <key>ProcessType</key><string>Interactive</string>",
    `  <key>StandardOutPath</key>${string(log)}`,
    `  <key>StandardErrorPath</key>${string(log)}`,
    "</dict>",
    "</plist>",
  );
  return {
    files: [{ path, text }],
    start: [["launchctl", "bootstrap", `gui/${user.id}`, path]],
    stop: [["launchctl", "bootout", `gui/${user.id}/${LAUNCHD_LABEL}`]],
    log,
  };
}

/** A task has no variables of its own, so it runs a script that sets them. */
function windowsPlan({ words, environment, home, user }: Service): ServicePlan {
  if (/%.*%/.test(home))
    throw new ToolyardError("invalid_input", `A Windows task would read a part of ${home} as a variable. Move it.`);
  const inHome = (name: string): string => win32.join(home, name);
  const [task, script, log] = [inHome("service.xml"), inHome("service.ps1"), inHome("service.log")];
  // PowerShell takes the typographic quotes for plain ones.
  const quoted = (text: string): string => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
  const scriptText = lines(
    ...Object.entries(environment).map(([name, value]) => `$env:${name} = ${quoted(value)}`),
    `& ${words.map(quoted).join(" ")} 2>&1 | Out-File -Append -LiteralPath ${quoted(log)}`,
    "exit $LASTEXITCODE",
  );
  const taskText = lines(
    '<?xml version="1.0" encoding="UTF-16"?>',
    '<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">',
    `  <Triggers><LogonTrigger><UserId>${xml(user.name)}</UserId></LogonTrigger></Triggers>`,
    "  <Principals>",
    `    <Principal><UserId>${xml(user.name)}</UserId><LogonType>InteractiveToken</LogonType></Principal>`,
    "  </Principals>",
    "  <Settings>",
    "    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>",
    "    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>",
    "    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>",
    "  </Settings>",
    "  <Actions><Exec>",
    "    <Command>powershell.exe</Command>",
    `    <Arguments>-NoProfile -WindowStyle Hidden -ExecutionPolicy Bypass -File "${xml(script)}"</Arguments>`,
    "  </Exec></Actions>",
    "</Task>",
  );
  const schtasks = (verb: string, ...args: string[]): CommandLine => ["schtasks", verb, "/TN", WINDOWS_TASK, ...args];
  return {
    // Without a byte-order mark, both would be read in the system's old code page.
    files: [
      { path: task, text: `\uFEFF${taskText}`, encoding: "utf16le" },
      { path: script, text: `\uFEFF${scriptText}` },
    ],
    start: [schtasks("/Create", "/XML", task, "/F"), schtasks("/Run")],
    stop: [schtasks("/End"), schtasks("/Delete", "/F")],
    log,
  };
}

function lines(...all: string[]): string {
  return `${all.join("\n")}\n`;
}

function xml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
