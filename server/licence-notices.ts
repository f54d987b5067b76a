import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(?:licen[cs]e|copying|notice|third-?party)/i;
const NOTICE_IN_README = /^Copyright \(c\)[^]*/im;

interface Manifest {
  name: string;
  version: string;
  license?: string;
  author?: string | { name: string };
}

/** The notices of the packages that these files are from. The paths are relative to `root`, with forward slashes. */
export function licenceNotices(root: string, files: string[]): string {
  const folders = new Set(files.flatMap((file) => PACKAGE_FOLDER.exec(file) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (name: string): string => readFileSync(join(root, folder, name), "utf8").trim();
    const { name, version, license = "see below", author } = JSON.parse(read("package.json")) as Manifest;
    const by = author ? `, by ${typeof author === "string" ? author : author.name}` : "";
    const own = readdirSync(join(root, folder), { withFileTypes: true }).filter((entry) => entry.isFile());
    const named = (pattern: RegExp): string[] =>
      own.flatMap((file) => (pattern.test(file.name) ? read(file.name) : []));
    const texts = [...named(NOTICE_FILE), ...named(/^readme/i).flatMap((text) => NOTICE_IN_README.exec(text) ?? [])];
    return [`=== ${name} ${version} (${license})${by}`, ...texts].join("\n\n");
  });
  return `This folder holds code from the packages below, under their own licences.\n\n${notices.join("\n\n")}\n`;
}
