-- The one way to write to the logs: a group of appends in a single statement.

CREATE TYPE new_event AS (
    aggregate_type text, aggregate_id text, sequence bigint, event_type text, event_version text,
    payload text, metadata text, position bigint, recorded_at timestamptz, hash bytea);
CREATE TYPE new_latest AS (robot_id text, subject text, received_at timestamptz, body bytea);
CREATE TYPE new_fact AS (
    position bigint, robot_id text, subject text, kind text, outgoing boolean, lane text, message_id text,
    correlation_id text, about text, request_id text, cause bigint, received_at timestamptz, robot_time timestamptz,
    expires_at timestamptz, repeated boolean, fault text, body bytea, hash bytea);
CREATE TYPE new_batch AS (position bigint, last_at timestamptz, messages integer, digest bytea, hash bytea);
CREATE TYPE new_chunk AS (
    batch bigint, shard smallint, first_at timestamptz, last_at timestamptz, robots text[], data bytea);
CREATE TYPE new_receipt AS (key text, fingerprint text, result text, position bigint);
CREATE TYPE new_entry AS (key text, value text);
CREATE TYPE new_head AS (
    revision bigint, recorded_at timestamptz, event_position bigint, event_hash bytea, fact_position bigint,
    fact_hash bytea, telemetry_position bigint, telemetry_hash bytea);

-- Writes nothing and returns false if the head has moved on from the revision that the caller checked against.
CREATE FUNCTION append_group(
    head new_head, new_events new_event[], new_facts new_fact[], batches new_batch[], chunks new_chunk[],
    latest new_latest[], new_claims new_entry[], new_checkpoints new_entry[], new_secrets new_entry[],
    new_receipts new_receipt[], notice text
) RETURNS boolean LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    batch new_batch;
BEGIN
    UPDATE log_head
       SET revision = head.revision + 1, recorded_at = head.recorded_at,
           event_position = head.event_position, event_hash = head.event_hash,
           fact_position = head.fact_position, fact_hash = head.fact_hash,
           telemetry_position = head.telemetry_position, telemetry_hash = head.telemetry_hash
     WHERE revision = head.revision;
    IF NOT FOUND THEN RETURN false; END IF;

    IF cardinality(new_events) > 0 THEN
        INSERT INTO events
        SELECT e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version, e.payload::json,
               e.metadata::json, e.position, e.recorded_at, e.hash
          FROM unnest(new_events) e;
    END IF;
    IF cardinality(new_facts) > 0 THEN
        INSERT INTO facts SELECT * FROM unnest(new_facts);
    END IF;
    IF cardinality(batches) > 0 THEN
        FOREACH batch IN ARRAY batches LOOP CALL ensure_telemetry_day(batch.last_at); END LOOP;
        INSERT INTO telemetry_batches SELECT * FROM unnest(batches);
        INSERT INTO telemetry_chunks SELECT * FROM unnest(chunks);
    END IF;
    IF cardinality(latest) > 0 THEN
        INSERT INTO latest_telemetry AS old SELECT * FROM unnest(latest)
        ON CONFLICT (robot_id, subject) DO UPDATE SET received_at = excluded.received_at, body = excluded.body
        WHERE old.received_at <= excluded.received_at;
    END IF;
    IF cardinality(new_claims) > 0 THEN
        DELETE FROM claims WHERE key = ANY (ARRAY(SELECT c.key FROM unnest(new_claims) c WHERE c.value IS NULL));
        INSERT INTO claims SELECT * FROM unnest(new_claims) c WHERE c.value IS NOT NULL
        ON CONFLICT (key) DO UPDATE SET owner = excluded.owner;
    END IF;
    IF cardinality(new_checkpoints) > 0 THEN
        INSERT INTO checkpoints SELECT c.key, c.value::bigint FROM unnest(new_checkpoints) c
        ON CONFLICT (name) DO UPDATE SET position = excluded.position;
    END IF;
    IF cardinality(new_secrets) > 0 THEN
        INSERT INTO secrets SELECT * FROM unnest(new_secrets) ON CONFLICT (name) DO UPDATE SET value = excluded.value;
    END IF;
    IF cardinality(new_receipts) > 0 THEN
        INSERT INTO receipts SELECT r.*, head.recorded_at FROM unnest(new_receipts) r;
    END IF;
    IF notice IS NOT NULL THEN PERFORM pg_notify('retrace', notice); END IF;
    RETURN true;
END $$;
