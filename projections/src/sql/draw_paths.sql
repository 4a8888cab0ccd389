-- Draws the given paths, and those that touch the given nodes. Each LIMIT keeps a look-up on its index.
UPDATE SCHEMA.map_elements path
   SET wkt = (SELECT 'LINESTRING(' || concat_ws(', ', (a.data ->> 'x') || ' ' || (a.data ->> 'y'),
                     (SELECT string_agg((spot ->> 'x') || ' ' || (spot ->> 'y'), ', ')
                        FROM jsonb_array_elements(path.data -> 'points') spot),
                     (b.data ->> 'x') || ' ' || (b.data ->> 'y')) || ')'
                FROM (SELECT data FROM SCHEMA.map_elements
                       WHERE (map_version_id, id) = ($1::uuid, (path.data ->> 'fromNodeId')::uuid) LIMIT 1) a,
                     (SELECT data FROM SCHEMA.map_elements
                       WHERE (map_version_id, id) = ($1::uuid, (path.data ->> 'toNodeId')::uuid) LIMIT 1) b
               WHERE a.data ? 'x' AND b.data ? 'x')
 WHERE ctid = ANY (ARRAY(
       SELECT touched.ctid FROM jsonb_array_elements($2) pairs (pair), LATERAL (
           (SELECT ctid FROM SCHEMA.map_elements WHERE (map_version_id, id) = ($1::uuid, (pair ->> 0)::uuid) AND kind = 'path' LIMIT 1)
           UNION ALL
           SELECT ctid FROM SCHEMA.map_elements WHERE map_version_id = $1::uuid AND data ->> 'fromNodeId' = pair ->> 0
           UNION ALL
           SELECT ctid FROM SCHEMA.map_elements WHERE map_version_id = $1::uuid AND data ->> 'toNodeId' = pair ->> 0
       ) touched))
