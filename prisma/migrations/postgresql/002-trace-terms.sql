-- The words and filter terms of each trace. Prisma cannot describe this table.
CREATE TABLE "TraceTerms" (
    "rowid" BIGINT PRIMARY KEY,
    "terms" TSVECTOR NOT NULL
);

CREATE INDEX "TraceTerms_terms_idx" ON "TraceTerms" USING GIN ("terms");
