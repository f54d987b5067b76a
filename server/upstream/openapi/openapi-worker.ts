// Reads one document, away from the thread that serves calls.
import { hash } from "node:crypto";
import { parentPort, workerData } from "node:worker_threads";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { JsonObject } from "../../domain/tools.ts";
import { pack, unpack } from "../packing.ts";
import { describeApi } from "./describe-api.ts";
import type { FromWorker, PartAnswer, Source } from "./read-api.ts";
import { EARLIER_NAMES } from "./tool-names.ts";

const WARNINGS_MAX = 100;

const source = workerData as Source;
const tell = (message: FromWorker): void => parentPort?.postMessage(message);
const waiting = new Map<string, PromiseWithResolvers<string>>();

parentPort?.on("message", ({ address, text, problem }: PartAnswer) =>
  text === undefined ? waiting.get(address)?.reject(new Error(problem)) : waiting.get(address)?.resolve(text),
);

function loadPart(address: string): Promise<string> {
  const answer = waiting.get(address) ?? Promise.withResolvers<string>();
  waiting.set(address, answer);
  tell({ wants: address });
  return answer.promise;
}

async function read(warnings: string[]): Promise<{ document: JsonObject; packed: string }> {
  if ("packed" in source) return { ...source, document: JSON.parse(unpack(source.packed)) };
  const { parseDocument } = await import("./parse-document.ts");
  const text = new TextDecoder().decode(source.bytes);
  const document = await parseDocument(text, source.origin, loadPart, (warning) => warnings.push(warning));
  document[EARLIER_NAMES] = source.earlierNames;
  return { document, packed: pack(JSON.stringify(document)) };
}

try {
  const warnings: string[] = [];
  const { document, packed } = await read(warnings);
  const api = describeApi(document, warnings);
  const more = warnings.length - WARNINGS_MAX;
  if (more > 0) warnings.splice(WARNINGS_MAX, more, `There are ${more} more warnings.`);
  tell({ read: { api, packed, digest: hash("sha256", packed).slice(0, 32) } });
} catch (error) {
  const { code, message } =
    error instanceof ToolyardError
      ? error
      : new ToolyardError("invalid_input", `The document cannot be read: ${messageOf(error)}`);
  tell({ failure: { code, message } });
}
