CREATE TABLE {schema}.map_elements (
    map_version_id uuid,
    id             uuid,
    kind           text NOT NULL,
    data           jsonb NOT NULL,
    wkt            text,
    PRIMARY KEY (map_version_id, id)
);

-- These find the paths that touch a node. Each has the map and the node as one key, so that no look-up has two
-- indexes to choose from. Postgres takes a map that is newer than its statistics for a single row, and would as soon
-- read all of that map.
CREATE INDEX ON {schema}.map_elements ((map_version_id::text || (data ->> 'fromNodeId'))) WHERE kind = 'path';
CREATE INDEX ON {schema}.map_elements ((map_version_id::text || (data ->> 'toNodeId'))) WHERE kind = 'path';
