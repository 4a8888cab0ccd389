-- A new leader reads each robot's last state from this table, and from no read model. So the facts that report a
-- state belong in it too.
INSERT INTO latest_telemetry AS old
SELECT DISTINCT ON (subject) robot_id, subject, received_at, body
  FROM facts
 WHERE kind IN ('status', 'teach.state', 'state.event') AND NOT outgoing AND NOT repeated AND fault IS NULL
 ORDER BY subject, position DESC
    ON CONFLICT (robot_id, subject) DO UPDATE SET received_at = excluded.received_at, body = excluded.body
 WHERE old.received_at < excluded.received_at;
