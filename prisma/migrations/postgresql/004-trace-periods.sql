-- Gives each trace the term of its period, with which the index can keep to a range of ids.
UPDATE "TraceTerms" SET "terms" = "terms" || array_to_tsvector(ARRAY['§§' || ("rowid" >> 20)::BIT(33)::TEXT]);
