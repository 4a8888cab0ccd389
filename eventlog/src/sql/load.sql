-- The tails of many streams. One that is read from its start begins at its snapshot, a row with no event type.
SELECT s.ordinal, tail.*
  FROM unnest($1::text[], $2::text[], $3::bigint[]) WITH ORDINALITY s (type, id, after, ordinal)
  LEFT JOIN LATERAL (SELECT sequence, state FROM stream_snapshots
                      WHERE s.after = 0 AND aggregate_type = s.type AND aggregate_id = s.id LIMIT 1) snapshot ON true
 CROSS JOIN LATERAL (
       SELECT snapshot.sequence, NULL AS event_type, NULL AS event_version, snapshot.state WHERE snapshot.sequence > 0
        UNION ALL
       (SELECT sequence, event_type, event_version, payload::text FROM events
         WHERE aggregate_id = s.id AND aggregate_type = s.type AND sequence > coalesce(snapshot.sequence, s.after)
         ORDER BY sequence)) tail
