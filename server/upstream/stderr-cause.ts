import { shorten } from "../domain/text.ts";

const CAUSE_MAX_CHARS = 400;
/** Room for a stack under an error. What came earlier is unlikely to be why the program ended. */
const LINES_SEARCHED = 60;

/** Lines that come after a failure, and say nothing about it. */
const TRAILER = [
  /^Node\.js v\d/,
  /^\(Use `node --trace-/,
  /^npm (?:notice|warn|WARN)\b/,
  /^(?:Run|See) '.* --help'/,
  /^For more information, try /,
  /^\s+at /,
  /^[\s^~{}[\],]*$/,
];

const NPM_ERROR = /^npm (?:error|ERR!) ?/;
/** npm begins with fields such as these, and ends with the path of its log. */
const NPM_FIELD = /^(?:(?:code|syscall|errno|path|dest|signal|command) |A complete log |\s*$)/;

/** How Node, Python, uv and Docker begin the line that says what is wrong. */
const ERROR_LINE = [
  /^(?:[\w.]*(?:Error|Exception)|error|ERROR|fatal|FATAL ERROR)(?: \[\w+\])?: /,
  /^\s*× /,
  /^docker: /,
  /^\S*python[\d.]*(?:\.exe)?: /,
];

/** Python draws a frame around a group of exceptions. */
const GROUP_FRAME = /^\s+\| /;
/** uv puts the reasons for an error under it, with the deepest last. Its older versions wrap their lines. */
const UV_REASON = /^\s+(?:cause:|Caused by:|[├╰]─▶) /;
const UV_WRAPPED = /^(?: {6}| {2}│ +)(?=\S)/;

/** The last error among the lines that a program wrote to stderr, if it is in a form that we know. */
export function errorIn(stderr: readonly string[]): string | undefined {
  const lines = stderr.slice(-LINES_SEARCHED).map((line) => line.replace(GROUP_FRAME, ""));
  const index = lines.findLastIndex((line) => ERROR_LINE.some((form) => form.test(line)));
  // When a package's own program fails, npm only adds that it did.
  const error = index === -1 ? npmErrorIn(lines) : withReason(lines[index] ?? "", lines.slice(index + 1));
  return error && shorten(error.trim(), CAUSE_MAX_CHARS);
}

/** Why a program did not start: its error, or else the last thing that it had to say. */
export function causeIn(stderr: readonly string[]): string | undefined {
  const last = stderr.findLast((line) => !TRAILER.some((form) => form.test(line)));
  return errorIn(stderr) ?? (last && shorten(last.trim(), CAUSE_MAX_CHARS));
}

function npmErrorIn(lines: readonly string[]): string | undefined {
  const said = lines.filter((line) => NPM_ERROR.test(line)).map((line) => line.replace(NPM_ERROR, ""));
  return said.find((line) => !NPM_FIELD.test(line))?.replace(/^(?:enoent|notarget|network) /, "");
}

function withReason(error: string, following: readonly string[]): string {
  let reason = "";
  for (const line of following) {
    if (UV_REASON.test(line)) reason = line.replace(UV_REASON, "");
    else if (reason && UV_WRAPPED.test(line)) reason += line.replace(UV_WRAPPED, " ");
    else break;
  }
  return reason ? `${error.replace(/^\s*× |:$/g, "")}: ${reason}` : error;
}
