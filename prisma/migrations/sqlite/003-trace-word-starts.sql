-- Indexes up to three first letters of each word, and keeps the words, to check a longer start against.
-- Toolyard splits and folds the words itself, so the tokenizer only has to split at spaces.
ALTER TABLE "TraceTerms" RENAME TO "OldTerms";
CREATE VIRTUAL TABLE "OldWords" USING fts5vocab("OldTerms", instance);
CREATE VIRTUAL TABLE "TraceTerms" USING fts5(terms, prefix = '1 2 3', detail = none, columnsize = 0, tokenize = ascii);

INSERT INTO "TraceTerms" (rowid, terms)
SELECT doc, group_concat(term, ' ') FROM "OldWords" WHERE doc IN (SELECT "id" FROM "Trace") GROUP BY doc ORDER BY doc;

DROP TABLE "OldWords";
DROP TABLE "OldTerms";
