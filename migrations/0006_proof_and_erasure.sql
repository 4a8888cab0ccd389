-- Names and addresses live beside the chains, so that they can be erased.

-- The names of a user's event. The event itself holds the user's id in their place.
CREATE TABLE personal_names (
    user_id      text COLLATE "C" NOT NULL,
    sequence     bigint NOT NULL,
    username     text,
    display_name text NOT NULL,
    is_erased    boolean NOT NULL,
    PRIMARY KEY (user_id, sequence)
);

-- Where the request of an audit entry came from, and whose it was.
CREATE TABLE audit_addresses (
    position bigint PRIMARY KEY,
    user_id  text COLLATE "C",
    address  text NOT NULL
);
CREATE INDEX ON audit_addresses (user_id);

-- The events with their names put back. Only verifying and exporting read them as they are stored.
CREATE VIEW readable_events AS
SELECT aggregate_type, aggregate_id, sequence, event_type, event_version,
       CASE WHEN aggregate_type <> 'User' THEN payload
            ELSE coalesce((SELECT jsonb_set(payload::jsonb, ARRAY['change', event_type],
                                            (payload::jsonb #> ARRAY['change', event_type])
                                            || jsonb_strip_nulls(jsonb_build_object(
                                                   'username', username, 'displayName', display_name)))::json
                             FROM personal_names names
                            WHERE names.user_id = events.aggregate_id AND names.sequence = events.sequence),
                          payload)
       END AS payload,
       metadata, position, recorded_at, hash
  FROM events;

CREATE OR REPLACE VIEW history.events AS
SELECT position, recorded_at, aggregate_type, aggregate_id, sequence, event_type,
       metadata ->> 'actor' AS actor, metadata ->> 'correlationId' AS correlation_id, metadata ->> 'cause' AS cause,
       metadata ->> 'robotId' AS robot_id, (payload -> 'change' -> event_type)::jsonb AS data
  FROM public.readable_events;

-- The audit trail becomes the fourth chain. Postgres chains it, so that the entries of an older node are too.
ALTER TABLE audit RENAME TO unchained_audit;
CREATE TABLE audit (
    position bigint PRIMARY KEY,
    at       timestamptz NOT NULL,
    entry    jsonb NOT NULL,
    hash     bytea NOT NULL
);
CALL make_append_only('audit');

CREATE TABLE audit_head (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    position bigint NOT NULL DEFAULT 0,
    hash     bytea NOT NULL DEFAULT ''
) WITH (fillfactor = 10);
INSERT INTO audit_head DEFAULT VALUES;

CREATE FUNCTION with_length(field bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN int8send(length(field)::bigint) || field;

-- Gives an entry its place and its hash, without its name and address. One that is imported has those already.
CREATE FUNCTION chain_audit_entry() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    previous record;
    person   text := coalesce(NEW.entry ->> 'actorUserId', NEW.entry #>> '{details,voidTokenOf}',
                              CASE WHEN NEW.entry ->> 'action' = 'login' THEN NEW.entry ->> 'targetId' END);
    address  text := NEW.entry #>> '{details,client}';
BEGIN
    IF NEW.hash IS NOT NULL THEN RETURN NEW; END IF;

    -- The head moves only after each statement. Going on from it keeps a tail that was cut off from being hidden.
    PERFORM FROM audit_head WHERE only_row FOR UPDATE;
    SELECT * INTO previous
      FROM (SELECT position, hash FROM audit_head WHERE only_row
            UNION ALL
            (SELECT position, hash FROM audit ORDER BY position DESC LIMIT 1)) ends
     ORDER BY position DESC
     LIMIT 1;

    NEW.position := previous.position + 1;
    NEW.entry := (NEW.entry #- '{details,client}') - 'actorUsername';
    NEW.hash := sha256(with_length(previous.hash)
                       || with_length(int8send(NEW.position))
                       || with_length(int8send((extract(epoch FROM NEW.at) * 1000000)::bigint))
                       || with_length(convert_to(NEW.entry::text, 'UTF8')));

    IF address IS NOT NULL AND NOT EXISTS (SELECT FROM personal_names WHERE user_id = person AND is_erased) THEN
        INSERT INTO audit_addresses VALUES (NEW.position, person, address);
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION move_audit_head() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE audit_head
       SET position = last.position, hash = last.hash
      FROM (SELECT position, hash FROM added ORDER BY position DESC LIMIT 1) last;
    RETURN NULL;
END $$;

CREATE TRIGGER chain_entry BEFORE INSERT ON audit FOR EACH ROW EXECUTE FUNCTION chain_audit_entry();
CREATE TRIGGER move_head AFTER INSERT ON audit REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION move_audit_head();

INSERT INTO audit (at, entry) SELECT at, entry FROM unchained_audit ORDER BY position;
DROP TABLE unchained_audit;
CREATE INDEX ON audit USING gin (entry jsonb_path_ops);
CREATE INDEX ON audit (at);

-- Removes all that is kept of a person. The events of format 1 hold names themselves, so those are hidden.
CREATE PROCEDURE erase_person(erased personal_names) LANGUAGE plpgsql AS $$
BEGIN
    -- No entry that is being written can then leave an address behind.
    PERFORM FROM audit_head FOR UPDATE;
    -- A request with no login from one of their addresses may have been theirs.
    DELETE FROM audit_addresses
     WHERE user_id IS NULL AND address IN (SELECT address FROM audit_addresses WHERE user_id = erased.user_id);
    DELETE FROM audit_addresses WHERE user_id = erased.user_id;
    DELETE FROM personal_names WHERE user_id = erased.user_id;
    INSERT INTO personal_names
    SELECT aggregate_id, sequence, CASE WHEN sequence = 1 THEN erased.username END, erased.display_name, true
      FROM events
     WHERE aggregate_id = erased.user_id AND aggregate_type = 'User' AND event_type IN ('UserCreated', 'UserRenamed');

    DELETE FROM secrets WHERE name = 'password:' || erased.user_id;
    DELETE FROM stream_snapshots WHERE aggregate_type = 'User' AND aggregate_id = erased.user_id;
    DELETE FROM receipts WHERE strpos(result, '"userId":"' || erased.user_id) > 0;
END $$;

-- What commits with a group of appends, in the same statement as `append_group`.
CREATE FUNCTION append_beside(names jsonb, audit_times timestamptz[], audit_entries jsonb[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    person personal_names;
BEGIN
    IF cardinality(audit_times) > 0 THEN
        INSERT INTO audit (at, entry) SELECT * FROM unnest(audit_times, audit_entries);
    END IF;
    FOR person IN SELECT * FROM jsonb_populate_recordset(NULL::personal_names, names) LOOP
        IF person.is_erased THEN CALL erase_person(person);
        ELSE INSERT INTO personal_names SELECT person.*;
        END IF;
    END LOOP;
    RETURN true;
END $$;
