import type { Tables } from "./database.ts";
import type { Prisma } from "./generated/client.ts";

/** Takes a value, and gives what stands for it in the statement. */
export type Parameter = (value: unknown) => string;

/** The arguments of `$queryRawUnsafe` for a statement whose values all go through `parameter`. */
export function statement(write: (parameter: Parameter) => string): [sql: string, ...values: unknown[]] {
  const values: unknown[] = [];
  return [write((value) => `$${values.push(value)}`), ...values];
}

/** As in Prisma, a column whose value is undefined is left out. */
export function definedIn(columns: object): [column: string, value: unknown][] {
  return Object.entries(columns).filter(([, value]) => value !== undefined);
}

export function matching(columns: object, parameter: Parameter): string {
  return ["TRUE", ...definedIn(columns).map(([column, value]) => `"${column}" = ${parameter(value)}`)].join(" AND ");
}

export function quoted(columns: readonly string[]): string {
  return columns.map((column) => `"${column}"`).join(", ");
}

export function selectRows<Row>(
  tables: Tables,
  table: Prisma.ModelName,
  where: Partial<Row>,
  orderBy: keyof Row & string,
): Promise<Row[]> {
  return tables.$queryRawUnsafe(
    ...statement((parameter) => `SELECT * FROM "${table}" WHERE ${matching(where, parameter)} ORDER BY "${orderBy}"`),
  );
}
