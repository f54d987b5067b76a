export const PROVIDERS = ["sqlite", "postgresql"] as const;
export type Provider = (typeof PROVIDERS)[number];

/** schema.prisma is written for SQLite. PostgreSQL gets the same models, and a client of its own. */
export function schemaFor(provider: Provider, schema: string): string {
  if (provider === "sqlite") return schema;
  return schema
    .replace('provider = "sqlite"', 'provider = "postgresql"')
    .replace("/store/generated", "/store/generated-postgresql");
}
