// Reads what each route answers from the types that Hono infers, which the pages and the command line use too.
// The build runs this file and bundles only its export, so an installation needs no compiler.
import { STATUS_CODES } from "node:http";
import { join } from "node:path";
import ts from "typescript";
import type { JsonObject } from "../domain/tools.ts";

const MEDIA_TYPES: Record<string, string> = { json: "application/json", text: "text/plain" };

const entry = join(import.meta.dirname, "api.ts");
const root = join(import.meta.dirname, "../..");
const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
const program = ts.createProgram([entry], ts.convertCompilerOptionsFromJson(config.compilerOptions, root).options);
const checker = program.getTypeChecker();

function exportedType(name: string): ts.Type {
  const module = checker.getSymbolAtLocation(program.getSourceFile(entry) as ts.SourceFile) as ts.Symbol;
  return checker.getDeclaredTypeOfSymbol(checker.tryGetMemberInModuleExports(name, module) as ts.Symbol);
}

const membersOf = (type: ts.Type): ts.Type[] => (type.isUnion() ? type.types : [type]);
const fieldsOf = (type: ts.Type): [string, ts.Type][] =>
  type.getProperties().map((field) => [field.name, checker.getTypeOfSymbol(field)]);
const isMissing = ({ flags }: ts.Type): boolean => (flags & ts.TypeFlags.Undefined) !== 0;
/** Hono turns `unknown` into a union of all that JSON can hold. */
const isAnything = (type: ts.Type): boolean =>
  membersOf(type).some(
    ({ flags, aliasSymbol }) => flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown) || aliasSymbol?.name === "JSONObject",
  );

/** `within` holds the types that lead to this one. Where a type holds itself, the inner one may be anything. */
function schemaOf(type: ts.Type, within: ts.Type[] = []): JsonObject {
  if (isAnything(type) || within.includes(type)) return {};
  const inner = (part: ts.Type): JsonObject => schemaOf(part, [...within, type]);
  if (type.isUnion()) return anyOf(type.types.filter((member) => !isMissing(member)).map(inner));
  if (type.isLiteral()) return { type: typeof type.value, enum: [type.value] };
  if (type.flags & ts.TypeFlags.BooleanLiteral)
    return { type: "boolean", enum: [checker.typeToString(type) === "true"] };
  if (type.flags & ts.TypeFlags.StringLike) return { type: "string" };
  if (type.flags & (ts.TypeFlags.Number | ts.TypeFlags.Null)) return { type: checker.typeToString(type) };
  if (type.flags & (ts.TypeFlags.Never | ts.TypeFlags.Undefined)) return { not: {} };
  if (checker.isTupleType(type))
    return { type: "array", prefixItems: checker.getTypeArguments(type as ts.TypeReference).map(inner) };
  if (checker.isArrayLikeType(type)) return { type: "array", items: inner(type.getNumberIndexType() as ts.Type) };
  const properties: JsonObject = {};
  const required: string[] = [];
  for (const field of type.getProperties()) {
    const value = checker.getTypeOfSymbol(field);
    const description = ts.displayPartsToString(field.getDocumentationComment(checker));
    properties[field.name] = { ...inner(value), ...(description && { description }) };
    if (!isAnything(value) && !membersOf(value).some(isMissing)) required.push(field.name);
  }
  const others = type.getStringIndexType();
  return { type: "object", properties, required, ...(others && { additionalProperties: inner(others) }) };
}

/** Literals of one type are joined into one `enum`, and `true | false` is a plain boolean. */
function anyOf(schemas: JsonObject[]): JsonObject {
  const groups = Map.groupBy(schemas, (schema) => (schema.enum ? schema.type : JSON.stringify(schema))).values();
  const options = [...groups].map((group): JsonObject => {
    const [first = {}] = group;
    if (!first.enum || group.length === 1) return first;
    return first.type === "boolean" ? { type: "boolean" } : { ...first, enum: group.flatMap((schema) => schema.enum) };
  });
  return options.length === 1 ? (options[0] as JsonObject) : { anyOf: options };
}

/** OpenAPI's `responses` of one route. A plain `Response` names neither status nor format, and so is left out. */
function responsesOf(endpoint: ts.Type): JsonObject {
  const answers = membersOf(endpoint).flatMap((answer) => {
    const { status, outputFormat: format, output } = Object.fromEntries(fieldsOf(answer));
    if (!status || !output || !format?.isStringLiteral()) return [];
    // Hono's type for an answer that names no status is every status.
    const statuses = status.aliasSymbol ? [200] : membersOf(status).map((one) => (one as ts.NumberLiteralType).value);
    return statuses.map((status) => ({ status, format: format.value, output }));
  });
  const responses: JsonObject = {};
  for (const [status, ofStatus] of Map.groupBy(answers, ({ status }) => status)) {
    const content = [...Map.groupBy(ofStatus, ({ format }) => format)].map(([format, bodies]) => [
      MEDIA_TYPES[format] ?? format,
      { schema: anyOf(bodies.map(({ output }) => schemaOf(output))) },
    ]);
    responses[status] = {
      description: STATUS_CODES[status],
      ...(ofStatus[0]?.format !== "redirect" && { content: Object.fromEntries(content) }),
    };
  }
  return responses;
}

const routes: Record<string, JsonObject> = {};
for (const paths of membersOf(exportedType("ApiSchema")))
  for (const [path, methods] of fieldsOf(paths))
    for (const [method, endpoint] of fieldsOf(methods))
      routes[`${method.slice(1).toUpperCase()} ${path}`] = responsesOf(endpoint);

export default { routes, failure: schemaOf(exportedType("Failure")) };
