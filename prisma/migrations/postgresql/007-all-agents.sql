ALTER TABLE "Trace" ADD COLUMN "keyLabel" TEXT;

-- What was kept for Pi's logs alone is now kept for each agent.
UPDATE "Document" SET "kind" = 'log-switch', "id" = 'pi' WHERE "kind" = 'pi-traces';
UPDATE "Document" SET "kind" = 'log-cursor', "id" = 'pi ' || "id" WHERE "kind" = 'pi-session-cursor';
