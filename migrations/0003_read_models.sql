-- Projections create their own tables: live in `read`, replacements in `rebuild`, copies to check in `compare`.
CREATE SCHEMA read;
CREATE SCHEMA rebuild;
CREATE SCHEMA compare;

CREATE TABLE projections (
    schema   text NOT NULL,
    name     text NOT NULL,
    version  integer NOT NULL,
    position bigint NOT NULL DEFAULT 0,
    fault    text,
    since    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (schema, name)
) WITH (fillfactor = 10);

-- The stable SQL interface for analysts.
CREATE SCHEMA history;

CREATE VIEW history.events AS
SELECT position, recorded_at, aggregate_type, aggregate_id, sequence, event_type,
       metadata ->> 'actor' AS actor, metadata ->> 'correlationId' AS correlation_id, metadata ->> 'cause' AS cause,
       metadata ->> 'robotId' AS robot_id, (payload -> 'change' -> event_type)::jsonb AS data
  FROM public.events;

CREATE FUNCTION history.as_json(body bytea) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ltrim(convert_from(body, 'UTF8'), U&'\FEFF')::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;

CREATE VIEW history.facts AS
SELECT position, received_at, robot_id, CASE WHEN outgoing THEN 'OUT' ELSE 'IN' END AS direction, kind, subject,
       message_id, correlation_id, about, robot_time, repeated, fault, history.as_json(body) AS message
  FROM public.facts;

-- Finds the task that a robot had at a past position.
CREATE INDEX assignments ON events ((metadata ->> 'robotId'), position) WHERE event_type = 'TaskAssigned';
