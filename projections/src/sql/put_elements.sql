-- Adds or replaces elements of the map $1. $2 is a JSON array of pairs: an id, and an object whose one key is the
-- element's kind. An element with no x and y is left without a shape.
INSERT INTO {schema}.map_elements (map_version_id, id, kind, data, wkt)
SELECT $1::uuid,
       (pair ->> 0)::uuid,
       key,
       value,
       'POINT(' || (value ->> 'x') || ' ' || (value ->> 'y') || ')'
  FROM jsonb_array_elements($2) pairs (pair),
       jsonb_each(pair -> 1)
    ON CONFLICT (map_version_id, id) DO UPDATE
   SET data = excluded.data, wkt = excluded.wkt
