-- A robot's state after each fact that reported on it.
CREATE TABLE {schema}.robot_states (
    robot_id text,
    at       timestamptz,
    position bigint,
    state    text NOT NULL,
    PRIMARY KEY (robot_id, at, position)
);

CREATE TABLE {schema}.alarms (
    position bigint PRIMARY KEY,
    robot_id text,
    at       timestamptz,
    severity text,
    alarm    jsonb
);
CREATE INDEX ON {schema}.alarms (robot_id, position);
CREATE INDEX ON {schema}.alarms (at);
