-- Draws paths of the map $1: those whose ids are in the JSON array $2, and those that touch a node whose id is.
-- Each LIMIT keeps a look-up on its index.
UPDATE {schema}.map_elements path
   SET wkt = (
           SELECT 'LINESTRING(' || concat_ws(', ',
                      (from_node.data ->> 'x') || ' ' || (from_node.data ->> 'y'),
                      (SELECT string_agg((waypoint ->> 'x') || ' ' || (waypoint ->> 'y'), ', ')
                         FROM jsonb_array_elements(path.data -> 'points') waypoint),
                      (to_node.data ->> 'x') || ' ' || (to_node.data ->> 'y')
                  ) || ')'
             FROM (SELECT data FROM {schema}.map_elements
                    WHERE (map_version_id, id) = ($1::uuid, (path.data ->> 'fromNodeId')::uuid)
                    LIMIT 1) from_node,
                  (SELECT data FROM {schema}.map_elements
                    WHERE (map_version_id, id) = ($1::uuid, (path.data ->> 'toNodeId')::uuid)
                    LIMIT 1) to_node
            WHERE from_node.data ? 'x' AND to_node.data ? 'x'
       )
 WHERE ctid = ANY (ARRAY(
           SELECT touched.ctid
             FROM jsonb_array_elements_text($2) changed (changed_id),
                  LATERAL (
                      (SELECT ctid FROM {schema}.map_elements
                        WHERE (map_version_id, id) = ($1::uuid, changed_id::uuid) AND kind = 'path'
                        LIMIT 1)
                      UNION ALL
                      SELECT ctid FROM {schema}.map_elements
                       WHERE kind = 'path' AND map_version_id::text || (data ->> 'fromNodeId') = $1::text || changed_id
                      UNION ALL
                      SELECT ctid FROM {schema}.map_elements
                       WHERE kind = 'path' AND map_version_id::text || (data ->> 'toNodeId') = $1::text || changed_id
                  ) touched
       ))
