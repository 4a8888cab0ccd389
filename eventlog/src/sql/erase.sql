-- Empties the database for a restore, in the transaction that fills it again.
DO $$
DECLARE
    part regclass;
    log  text;
BEGIN
    FOR part IN SELECT inhrelid FROM pg_inherits WHERE inhparent = 'telemetry_chunks'::regclass LOOP
        EXECUTE format('DROP TABLE %s', part);
    END LOOP;
    FOREACH log IN ARRAY ARRAY['events', 'facts', 'telemetry_batches', 'audit'] LOOP
        EXECUTE format('ALTER TABLE %I DISABLE TRIGGER append_only', log);
        EXECUTE format('TRUNCATE %I RESTART IDENTITY', log);
        EXECUTE format('ALTER TABLE %I ENABLE TRIGGER append_only', log);
    END LOOP;
END $$;

TRUNCATE claims, checkpoints, leases, secrets, receipts, stream_snapshots, stream_gaps, latest_telemetry, images,
         personal_names, audit_addresses, own_read_models;
UPDATE audit_head SET position = 0, hash = '';

-- No read model has version 0, so each is rebuilt before it answers again.
DELETE FROM projections WHERE schema <> 'read';
UPDATE projections SET version = 0, position = 0, fault = NULL;
