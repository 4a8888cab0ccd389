-- The tails of many streams: $1 their types, $2 their ids, $3 the sequence that each is known up to.
-- One that is read from its start begins at its snapshot, a row with no event type.
SELECT stream.ordinal AS request_number,
       tail.sequence,
       tail.event_type,
       tail.event_version,
       tail.state AS json
  FROM unnest($1::text[], $2::text[], $3::bigint[]) WITH ORDINALITY stream (type, id, after, ordinal)
  LEFT JOIN LATERAL (
           SELECT sequence, state
             FROM stream_snapshots
            WHERE stream.after = 0 AND aggregate_type = stream.type AND aggregate_id = stream.id
            LIMIT 1
       ) snapshot ON true
 CROSS JOIN LATERAL (
           SELECT snapshot.sequence, NULL AS event_type, NULL AS event_version, snapshot.state
            WHERE snapshot.sequence > 0
           UNION ALL
           (SELECT sequence, event_type, event_version, payload::text
              FROM readable_events
             WHERE aggregate_id = stream.id
               AND aggregate_type = stream.type
               AND sequence > coalesce(snapshot.sequence, stream.after)
             ORDER BY sequence)
       ) tail
