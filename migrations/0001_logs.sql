-- The two logs, and what commits together with them.

-- The first seven columns are those of postgres-es, so that its stock repository reads our streams.
CREATE TABLE events (
    aggregate_type text COLLATE "C" NOT NULL,
    aggregate_id   text COLLATE "C" NOT NULL,
    sequence       bigint NOT NULL,
    event_type     text NOT NULL,
    event_version  text NOT NULL,
    payload        json NOT NULL,
    metadata       json NOT NULL,
    position       bigint NOT NULL UNIQUE,
    recorded_at    timestamptz NOT NULL,
    hash           bytea NOT NULL,
    PRIMARY KEY (aggregate_id, aggregate_type, sequence)
);
CREATE INDEX events_by_type ON events (aggregate_type, position);
CREATE INDEX events_by_correlation ON events (((metadata ->> 'correlationId') COLLATE "C"));

CREATE TABLE facts (
    position       bigint PRIMARY KEY,
    robot_id       text COLLATE "C" NOT NULL,
    subject        text NOT NULL,
    kind           text NOT NULL,
    outgoing       boolean NOT NULL,
    lane           text,              -- which outbox sends it; null if nothing is left to send
    message_id     text COLLATE "C",
    correlation_id text COLLATE "C",  -- what pairs a command with its answer
    about          text COLLATE "C",  -- the task or session that it concerns
    request_id     text COLLATE "C",  -- the correlation id of the request that sent it
    cause          bigint,            -- the position of the event that sent it
    received_at    timestamptz NOT NULL,
    robot_time     timestamptz,
    expires_at     timestamptz,
    repeated       boolean NOT NULL,  -- the robot sent this message before
    fault          text,              -- why it is a dead letter
    body           bytea NOT NULL,
    hash           bytea NOT NULL
);
CREATE INDEX facts_by_robot ON facts (robot_id, received_at, position);
CREATE INDEX facts_by_message ON facts (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX facts_by_correlation ON facts (correlation_id) WHERE correlation_id IS NOT NULL;
CREATE INDEX facts_by_about ON facts (about) WHERE about IS NOT NULL;
CREATE INDEX facts_by_request ON facts (request_id) WHERE request_id IS NOT NULL;
CREATE INDEX dead_letters ON facts (position) WHERE fault IS NOT NULL;

-- A batch outlives its chunks, so the chain stays whole after telemetry has expired.
CREATE TABLE telemetry_batches (
    position bigint PRIMARY KEY,
    last_at  timestamptz NOT NULL,
    messages integer NOT NULL,
    digest   bytea NOT NULL,
    hash     bytea NOT NULL
);
CREATE TABLE telemetry_chunks (
    batch    bigint NOT NULL,
    shard    smallint NOT NULL,
    first_at timestamptz NOT NULL,
    last_at  timestamptz NOT NULL,    -- of the whole batch, which so lies in one partition
    robots   text[] NOT NULL,
    data     bytea NOT NULL
) PARTITION BY RANGE (last_at);
ALTER TABLE telemetry_chunks ALTER data SET STORAGE EXTERNAL;
CREATE INDEX ON telemetry_chunks (shard, last_at);
CREATE INDEX ON telemetry_chunks (batch);

CREATE TABLE latest_telemetry (
    robot_id    text COLLATE "C" NOT NULL,
    subject     text COLLATE "C" NOT NULL,
    received_at timestamptz NOT NULL,
    body        bytea NOT NULL,
    PRIMARY KEY (robot_id, subject)
) WITH (fillfactor = 40);

-- Every append updates this row, so positions follow commit order and have no gaps.
CREATE TABLE log_head (
    only_row           boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision           bigint NOT NULL DEFAULT 0,
    recorded_at        timestamptz NOT NULL DEFAULT 'epoch',
    event_position     bigint NOT NULL DEFAULT 0,
    event_hash         bytea NOT NULL DEFAULT '',
    fact_position      bigint NOT NULL DEFAULT 0,
    fact_hash          bytea NOT NULL DEFAULT '',
    telemetry_position bigint NOT NULL DEFAULT 0,
    telemetry_hash     bytea NOT NULL DEFAULT '',
    expired_before     timestamptz    -- older telemetry was dropped
) WITH (fillfactor = 10);
INSERT INTO log_head DEFAULT VALUES;

CREATE TABLE claims (key text COLLATE "C" PRIMARY KEY, owner text NOT NULL);
CREATE TABLE checkpoints (name text PRIMARY KEY, position bigint NOT NULL) WITH (fillfactor = 10);
CREATE TABLE leases (name text PRIMARY KEY, holder bigint NOT NULL, until timestamptz NOT NULL);
CREATE TABLE secrets (name text PRIMARY KEY, value text NOT NULL);

CREATE TABLE receipts (
    key         text COLLATE "C" PRIMARY KEY,
    fingerprint text NOT NULL,
    result      text NOT NULL,
    position    bigint NOT NULL,
    recorded_at timestamptz NOT NULL
);
CREATE INDEX ON receipts USING brin (recorded_at);

-- A cache: any row may be deleted at any time.
CREATE TABLE stream_snapshots (
    aggregate_type text NOT NULL,
    aggregate_id   text NOT NULL,
    sequence       bigint NOT NULL,
    state          text NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
);

CREATE TABLE stream_gaps (
    stream     text NOT NULL,
    noticed_at timestamptz NOT NULL DEFAULT now(),
    reason     text NOT NULL,
    missing    bigint
);

CREATE TABLE audit (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL,
    entry    jsonb NOT NULL
);
CREATE INDEX ON audit USING gin (entry jsonb_path_ops);
CREATE INDEX ON audit (at);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only: % is refused', TG_TABLE_NAME, TG_OP;
END $$;

CREATE PROCEDURE make_append_only(target text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %I
                    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()', target);
END $$;

CALL make_append_only('events');
CALL make_append_only('facts');
CALL make_append_only('telemetry_batches');
CALL make_append_only('telemetry_chunks');
CALL make_append_only('audit');

-- Attaching, unlike CREATE ... PARTITION OF, does not wait for a long reader such as an export.
CREATE PROCEDURE ensure_telemetry_day(moment timestamptz) LANGUAGE plpgsql AS $$
DECLARE
    day  timestamptz := date_trunc('day', moment, 'UTC');
    part text := 'telemetry_chunks_' || to_char(day AT TIME ZONE 'UTC', 'YYYYMMDD');
BEGIN
    IF to_regclass(part) IS NULL THEN
        EXECUTE format('CREATE TABLE %I (LIKE telemetry_chunks INCLUDING ALL)', part);
        EXECUTE format('ALTER TABLE telemetry_chunks ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                       part, day, day + interval '24 hours');
        CALL make_append_only(part);
    END IF;
END $$;

-- The last position recorded by a given time. Times never fall as positions rise, so no index is needed.
CREATE FUNCTION position_at(moment timestamptz) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    low    bigint := 0;
    high   bigint := (SELECT event_position FROM log_head);
    middle bigint;
BEGIN
    WHILE low < high LOOP
        middle := (low + high + 1) / 2;
        IF (SELECT recorded_at <= moment FROM events WHERE position = middle) THEN low := middle;
        ELSE high := middle - 1;
        END IF;
    END LOOP;
    RETURN low;
END $$;
