-- One inverted index serves every filter of the trace list, in any combination. The row id is the trace's id.
-- "§" starts a filter term, and is removed from text, so text cannot pose as one.
CREATE VIRTUAL TABLE "TraceTerms" USING fts5(
    terms,
    content = '',
    contentless_delete = 1,
    detail = none,
    tokenize = "unicode61 remove_diacritics 2 tokenchars '§'"
);
