CREATE TABLE {schema}.map_elements (
    map_version_id uuid,
    id             uuid,
    kind           text NOT NULL,
    data           jsonb NOT NULL,
    wkt            text,
    PRIMARY KEY (map_version_id, id)
);

-- These find the paths that touch a node.
CREATE INDEX ON {schema}.map_elements (map_version_id, (data ->> 'fromNodeId'));
CREATE INDEX ON {schema}.map_elements (map_version_id, (data ->> 'toNodeId'));
