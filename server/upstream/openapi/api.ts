import type { ApiCredential } from "../../domain/rest-api.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import { unpack } from "../packing.ts";

/** In a tool's `_meta`, which a pin covers and no model reads: where and how each argument is sent. */
export const SENT_AS = "toolyard/sentAs";

/** Carries `Spelling.separator` through the upgrade of a Swagger 2.0 document. */
export const SEPARATOR = "x-toolyard-separator";

/** What a file is passed as. */
export const FILE_KEYS = ["text", "base64", "filename", "mimeType"];

export type Style = "simple" | "label" | "matrix" | "form" | "spaceDelimited" | "pipeDelimited" | "deepObject";

/** How one value is written. Without a style, it is JSON. */
export interface Spelling {
  style?: Style;
  explode: boolean;
  /** Joins a list into one value, where Swagger 2.0 has a way that no style has. */
  separator?: string;
}

export interface Parameter extends Spelling {
  name: string;
  in: "path" | "query" | "header" | "cookie";
  /** Its name among the tool's arguments. */
  argument: string;
  /** The default of one that the API requires. It is sent when the caller gives none. */
  preset?: unknown;
}

/** What the document says about one field of a form. */
export interface Field extends Partial<Spelling> {
  name: string;
  mediaType?: string;
  files?: "one" | "many";
}

export interface Body {
  kind: "json" | "form" | "multipart" | "text" | "file";
  mediaType: string;
  fields: Field[];
}

/** All that it takes to turn a tool's arguments into a request. */
export interface Operation {
  tool: string;
  summary: string;
  method: string;
  path: string;
  /** Replaces the path of the base URL. */
  basePath?: string;
  /** Set when it is not the document's main host. */
  host?: string;
  parameters: Parameter[];
  body?: Body;
  accept: string;
  /** The response headers that the document describes, in lower case. */
  answerHeaders: string[];
}

/** What calls need of a document. */
export interface ApiPlan {
  title: string;
  version: string;
  description: string;
  operations: Operation[];
}

/** A document, read. */
export interface Api extends ApiPlan {
  /** A name for its server, which also starts the names of its secrets. */
  name: string;
  /** As written, so it may be relative to where the document was found. */
  serverUrl: string;
  credentials: ApiCredential[];
  /** For the document that replaces this one. */
  toolNames: Record<string, string>;
  /** The tool definitions as packed JSON arrays, so that each connection gets its own, a little at a time. */
  pages: string[];
  warnings: string[];
}

export function toolsOn(page: string | undefined): ToolDefinition[] {
  return page ? (JSON.parse(unpack(page)) as ToolDefinition[]) : [];
}
