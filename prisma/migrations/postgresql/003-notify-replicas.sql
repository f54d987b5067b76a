-- Replicas hold these rows in memory. A trigger tells them within the transaction of the change,
-- so no change goes unannounced because its replica died.
-- Its arguments are what to reload, and the column that holds its id.
CREATE FUNCTION "notifyReplicas"() RETURNS TRIGGER LANGUAGE plpgsql AS $$
DECLARE
    changed JSONB := CASE WHEN TG_OP = 'DELETE' THEN to_jsonb(OLD) ELSE to_jsonb(NEW) END;
BEGIN
    PERFORM pg_notify('toolyard', json_build_object(
        'source', CASE WHEN TG_ARGV[0] = 'document' THEN 'document ' || (changed ->> 'kind') ELSE TG_ARGV[0] END,
        -- A notification has a size limit. Without an id, everything of that source is reloaded.
        'id', CASE WHEN length(changed ->> TG_ARGV[1]) <= 1000 THEN changed ->> TG_ARGV[1] END
    )::TEXT);
    RETURN NULL;
END
$$;

CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "User"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicas"('person', 'id');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "Key"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicas"('key', 'id');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "Scope"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicas"('scope', 'id');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "Membership"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicas"('scope', 'scopeId');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "Server"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicas"('scope', 'scopeId');
CREATE TRIGGER "notifyReplicas" AFTER INSERT OR UPDATE OR DELETE ON "Document"
    FOR EACH ROW EXECUTE FUNCTION "notifyReplicas"('document', 'id');
