-- The table is made anew, since an added column would follow "detail", and a list would have to read through that.
CREATE TABLE "NewTrace" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "userId" TEXT NOT NULL,
    "scopeId" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "outcome" TEXT NOT NULL,
    "startedAt" BIGINT NOT NULL,
    "client" TEXT NOT NULL,
    "folder" TEXT,
    "session" TEXT,
    "keyLabel" TEXT,
    "durationMs" REAL,
    "calls" INTEGER NOT NULL,
    "failedCalls" INTEGER NOT NULL,
    "tools" TEXT NOT NULL,
    "preview" TEXT,
    "problem" TEXT,
    "bytes" INTEGER NOT NULL,
    "detail" TEXT NOT NULL
);

INSERT INTO "NewTrace"
    SELECT "id", "userId", "scopeId", "kind", "outcome", "startedAt", "client", "folder", "session", NULL,
        "durationMs", "calls", "failedCalls", "tools", "preview", "problem", "bytes", "detail"
    FROM "Trace";
DROP TABLE "Trace";
ALTER TABLE "NewTrace" RENAME TO "Trace";

CREATE INDEX "Trace_userId_idx" ON "Trace"("userId");
CREATE INDEX "Trace_startedAt_idx" ON "Trace"("startedAt");
CREATE INDEX "Trace_client_idx" ON "Trace"("client");
CREATE INDEX "Trace_scopeId_idx" ON "Trace"("scopeId") WHERE "scopeId" <> "userId";
CREATE INDEX "Trace_outcome_idx" ON "Trace"("outcome") WHERE "outcome" <> 'ok';
CREATE INDEX "Trace_folder_idx" ON "Trace"("folder") WHERE "folder" IS NOT NULL;
CREATE INDEX "Trace_session_idx" ON "Trace"("session") WHERE "session" IS NOT NULL;

-- What was kept for Pi's logs alone is now kept for each agent.
UPDATE "Document" SET "kind" = 'log-switch', "id" = 'pi' WHERE "kind" = 'pi-traces';
UPDATE "Document" SET "kind" = 'log-cursor', "id" = 'pi ' || "id" WHERE "kind" = 'pi-session-cursor';
