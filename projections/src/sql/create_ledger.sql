-- The aggregates to which a later event may still add.
CREATE TABLE {schema}.{open} (
    id    text COLLATE "C" PRIMARY KEY,
    state text NOT NULL
);

-- No entry crosses the start of an hour.
CREATE TABLE {schema}.{entries} (
    at       timestamptz NOT NULL,
    position bigint NOT NULL,
    map      text COLLATE "C" NOT NULL,
    robot    text COLLATE "C" NOT NULL,
    waiter   text COLLATE "C",  -- the task whose robot waits
    entry    text NOT NULL
);
CREATE INDEX ON {schema}.{entries} (at);
CREATE INDEX ON {schema}.{entries} (waiter) WHERE waiter IS NOT NULL;

-- The sum of the entries of one month, day or hour on one map: of all, of a robot's, or of those at a place.
CREATE TABLE {schema}.{tallies} (
    dimension text COLLATE "C",
    grain     text COLLATE "C",
    start     timestamptz,
    key       text COLLATE "C",
    map       text COLLATE "C",
    tally     text NOT NULL,
    PRIMARY KEY (dimension, grain, start, key, map)
) WITH (fillfactor = 70);
