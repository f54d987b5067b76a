-- CreateTable
CREATE TABLE "Secret" (
    "scopeId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    PRIMARY KEY ("scopeId", "name"),
    CONSTRAINT "Secret_scopeId_fkey" FOREIGN KEY ("scopeId") REFERENCES "Scope" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "SecretGrant" (
    "holderId" TEXT NOT NULL,
    "projectId" TEXT NOT NULL,
    "server" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    PRIMARY KEY ("holderId", "projectId", "server"),
    CONSTRAINT "SecretGrant_holderId_fkey" FOREIGN KEY ("holderId") REFERENCES "Scope" ("id") ON DELETE CASCADE ON UPDATE CASCADE,
    CONSTRAINT "SecretGrant_projectId_fkey" FOREIGN KEY ("projectId") REFERENCES "Scope" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "Link" (
    "scopeId" TEXT NOT NULL,
    "file" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    PRIMARY KEY ("scopeId", "file"),
    CONSTRAINT "Link_scopeId_fkey" FOREIGN KEY ("scopeId") REFERENCES "Scope" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "SavedScript" (
    "scopeId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    PRIMARY KEY ("scopeId", "name"),
    CONSTRAINT "SavedScript_scopeId_fkey" FOREIGN KEY ("scopeId") REFERENCES "Scope" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

-- AlterTable
ALTER TABLE "Document" ADD COLUMN "version" INTEGER NOT NULL DEFAULT 1;

-- CreateIndex
CREATE INDEX "SecretGrant_projectId_idx" ON "SecretGrant"("projectId");

-- The values move as they were encrypted. An id is its owners' ids and then a name, with a space after each id.
INSERT INTO "Secret" SELECT "scopeId", substr("id", length("scopeId") + 2), 1, "value" FROM "Document" WHERE "kind" = 'secret';
INSERT INTO "Link" SELECT "scopeId", substr("id", length("scopeId") + 2), 1, "value" FROM "Document" WHERE "kind" = 'link';
INSERT INTO "SavedScript" SELECT "scopeId", substr("id", length("scopeId") + 2), 1, "value" FROM "Document" WHERE "kind" = 'saved-script';
-- A person's own scope has the person's id.
INSERT INTO "SecretGrant"
    SELECT coalesce("userId", "scopeId"), "scopeId", substr("id", length(coalesce("userId", "scopeId") || "scopeId") + 3), 1, "value"
    FROM "Document" WHERE "kind" = 'grant';
DELETE FROM "Document" WHERE "kind" IN ('secret', 'link', 'saved-script', 'grant');
