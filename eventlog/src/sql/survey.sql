-- Everything that a group of appends is checked against, from one snapshot.
SELECT ROW(revision, recorded_at, event_position, event_hash, fact_position, fact_hash, telemetry_position,
           telemetry_hash)::new_head,
       ARRAY(SELECT coalesce((SELECT e.sequence FROM events e
                               WHERE e.aggregate_id = s.id AND e.aggregate_type = s.type
                               ORDER BY e.sequence DESC LIMIT 1), 0)
               FROM unnest($1::text[], $2::text[]) s (type, id)),
       ARRAY(SELECT (SELECT owner FROM claims WHERE key = wanted) FROM unnest($3::text[]) wanted),
       ARRAY(SELECT coalesce((SELECT position FROM checkpoints WHERE name = wanted), 0) FROM unnest($4::text[]) wanted),
       ARRAY(SELECT (SELECT true FROM receipts WHERE key = wanted) IS NOT NULL FROM unnest($5::text[]) wanted)
  FROM log_head
