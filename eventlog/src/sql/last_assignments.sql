SELECT last.aggregate_id
  FROM unnest($1::text[]) robot,
       LATERAL (SELECT aggregate_id, position
                  FROM events
                 WHERE event_type = 'TaskAssigned' AND metadata ->> 'robotId' = robot AND position <= $3
                 ORDER BY position DESC LIMIT $2) last
 ORDER BY last.position
