-- AlterTable
ALTER TABLE "Document" ADD COLUMN     "version" INTEGER NOT NULL DEFAULT 1;

-- CreateTable
CREATE TABLE "Secret" (
    "scopeId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    CONSTRAINT "Secret_pkey" PRIMARY KEY ("scopeId","name")
);

-- CreateTable
CREATE TABLE "SecretGrant" (
    "holderId" TEXT NOT NULL,
    "projectId" TEXT NOT NULL,
    "server" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    CONSTRAINT "SecretGrant_pkey" PRIMARY KEY ("holderId","projectId","server")
);

-- CreateTable
CREATE TABLE "Link" (
    "scopeId" TEXT NOT NULL,
    "file" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    CONSTRAINT "Link_pkey" PRIMARY KEY ("scopeId","file")
);

-- CreateTable
CREATE TABLE "SavedScript" (
    "scopeId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "value" TEXT NOT NULL,

    CONSTRAINT "SavedScript_pkey" PRIMARY KEY ("scopeId","name")
);

-- CreateIndex
CREATE INDEX "SecretGrant_projectId_idx" ON "SecretGrant"("projectId");

-- AddForeignKey
ALTER TABLE "Secret" ADD CONSTRAINT "Secret_scopeId_fkey" FOREIGN KEY ("scopeId") REFERENCES "Scope"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "SecretGrant" ADD CONSTRAINT "SecretGrant_holderId_fkey" FOREIGN KEY ("holderId") REFERENCES "Scope"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "SecretGrant" ADD CONSTRAINT "SecretGrant_projectId_fkey" FOREIGN KEY ("projectId") REFERENCES "Scope"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "Link" ADD CONSTRAINT "Link_scopeId_fkey" FOREIGN KEY ("scopeId") REFERENCES "Scope"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "SavedScript" ADD CONSTRAINT "SavedScript_scopeId_fkey" FOREIGN KEY ("scopeId") REFERENCES "Scope"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- The values move as they were encrypted. An id is its owners' ids and then a name, with a space after each id.
INSERT INTO "Secret" SELECT "scopeId", substr("id", length("scopeId") + 2), 1, "value" FROM "Document" WHERE "kind" = 'secret';
INSERT INTO "Link" SELECT "scopeId", substr("id", length("scopeId") + 2), 1, "value" FROM "Document" WHERE "kind" = 'link';
INSERT INTO "SavedScript" SELECT "scopeId", substr("id", length("scopeId") + 2), 1, "value" FROM "Document" WHERE "kind" = 'saved-script';
-- A person's own scope has the person's id.
INSERT INTO "SecretGrant"
    SELECT coalesce("userId", "scopeId"), "scopeId", substr("id", length(coalesce("userId", "scopeId") || "scopeId") + 3), 1, "value"
    FROM "Document" WHERE "kind" = 'grant';
DELETE FROM "Document" WHERE "kind" IN ('secret', 'link', 'saved-script', 'grant');

-- As "notifyReplicas", for a kind with a table of its own. Its arguments are the kind, then the columns of the id.
CREATE FUNCTION "notifyReplicasOfKind"() RETURNS TRIGGER LANGUAGE plpgsql AS $$
DECLARE
    changed JSONB := CASE WHEN TG_OP = 'DELETE' THEN to_jsonb(OLD) ELSE to_jsonb(NEW) END;
    id TEXT := concat_ws(' ', changed ->> TG_ARGV[1], changed ->> TG_ARGV[2], changed ->> TG_ARGV[3]);
BEGIN
    PERFORM pg_notify('toolyard', json_build_object(
        'source', 'document ' || TG_ARGV[0],
        'id', CASE WHEN length(id) <= 1000 THEN id END
    )::TEXT);
    RETURN NULL;
END
$$;

CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "Secret"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicasOfKind"('secret', 'scopeId', 'name');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "SecretGrant"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicasOfKind"('grant', 'holderId', 'projectId', 'server');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "Link"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicasOfKind"('link', 'scopeId', 'file');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "SavedScript"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicasOfKind"('saved-script', 'scopeId', 'name');
