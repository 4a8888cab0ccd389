-- The streams of type $1 with an event after position $2, whose last event up to $4 is none of the types $3.
-- The concatenation keeps the planner from walking the primary key, which holds every type and all of history.
SELECT aggregate_id, position AS last_position
  FROM (SELECT DISTINCT ON (aggregate_id || '') aggregate_id, event_type, position
          FROM events
         WHERE aggregate_type = $1 AND position > $2 AND position <= $4
         ORDER BY aggregate_id || '', position DESC) last
 WHERE event_type <> ALL($3)
