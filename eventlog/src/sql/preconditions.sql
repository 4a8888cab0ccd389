-- Everything that a group of appends is checked against, from one snapshot.
-- Each array answers its parameter item by item: $1 and $2 the types and ids of streams, $3 claim keys,
-- $4 checkpoint names, $5 idempotency keys.
SELECT ROW(revision, recorded_at,
           event_position, event_hash,
           fact_position, fact_hash,
           telemetry_position, telemetry_hash)::new_head AS head,

       ARRAY(SELECT coalesce((SELECT events.sequence
                                FROM events
                               WHERE events.aggregate_id = stream.id AND events.aggregate_type = stream.type
                               ORDER BY events.sequence DESC
                               LIMIT 1), 0)
               FROM unnest($1::text[], $2::text[]) stream (type, id)) AS sequences,

       ARRAY(SELECT (SELECT owner FROM claims WHERE key = wanted)
               FROM unnest($3::text[]) wanted) AS claim_owners,

       ARRAY(SELECT coalesce((SELECT position FROM checkpoints WHERE name = wanted), 0)
               FROM unnest($4::text[]) wanted) AS checkpoint_positions,

       ARRAY(SELECT (SELECT true FROM receipts WHERE key = wanted) IS NOT NULL
               FROM unnest($5::text[]) wanted) AS receipts_exist
  FROM log_head
