-- The last $2 tasks that each of the robots $1 was assigned by position $3.
SELECT last.aggregate_id
  FROM unnest($1::text[]) robot,
       LATERAL (SELECT aggregate_id, position
                  FROM events
                 WHERE event_type = 'TaskAssigned' AND metadata ->> 'robotId' = robot AND position <= $3
                 ORDER BY position DESC
                 LIMIT $2) last
 ORDER BY last.position
