-- Recomputes every hash and every head, as somebody would who has changed rows and knows the format.
CREATE OR REPLACE FUNCTION field(value bytea) RETURNS bytea LANGUAGE sql
RETURN coalesce(int8send(length(value)::bigint) || value, '\xffffffffffffffff');
CREATE OR REPLACE FUNCTION field(value text) RETURNS bytea LANGUAGE sql
RETURN field(convert_to(value, 'UTF8'));
CREATE OR REPLACE FUNCTION field(value bigint) RETURNS bytea LANGUAGE sql
RETURN field(int8send(value));
CREATE OR REPLACE FUNCTION field(value timestamptz) RETURNS bytea LANGUAGE sql
RETURN field((extract(epoch FROM value) * 1000000)::bigint);

CREATE OR REPLACE PROCEDURE rehash(chain text, fields text, head text, prefix text) LANGUAGE plpgsql AS $$
DECLARE
    previous bytea := '';
    last     bigint := 0;
BEGIN
    FOR last IN EXECUTE format('SELECT position FROM %I ORDER BY 1', chain) LOOP
        EXECUTE format('UPDATE %I SET hash = sha256(field($1) || field(position) || %s)
                         WHERE position = $2 RETURNING hash', chain, fields)
           INTO previous USING previous, last;
    END LOOP;
    EXECUTE format('UPDATE %1$I SET %2$sposition = $1, %2$shash = $2', head, prefix) USING last, previous;
END $$;

CALL rehash('events',
            'field(recorded_at) || field(aggregate_type) || field(aggregate_id) || field(sequence)
             || field(event_type) || field(event_version) || field(payload::text) || field(metadata::text)',
            'log_head', 'event_');
CALL rehash('facts',
            'field(robot_id) || field(subject) || field(kind) || field(boolsend(outgoing) || boolsend(repeated))
             || field(received_at) || field(robot_time) || field(expires_at) || field(cause) || field(lane)
             || field(message_id) || field(correlation_id) || field(about) || field(request_id)
             || field(fault) || field(body)',
            'log_head', 'fact_');
CALL rehash('telemetry_batches', 'field(last_at) || field(messages::bigint) || field(digest)',
            'log_head', 'telemetry_');
CALL rehash('audit', 'field(at) || field(entry::text)', 'audit_head', '');
