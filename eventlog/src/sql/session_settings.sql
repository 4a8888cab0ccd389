-- What every connection of ours relies on, whatever the server, the database or the role has as its default.
-- They are set after connecting, because a pooler refuses them as startup options.

-- What was acknowledged must survive a crash. A setting that also waits for a standby stays as it is.
SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
-- Our tables are in `public`. PostGIS may be elsewhere on the path.
SELECT set_config('search_path', concat_ws(', ', 'public', nullif(current_setting('search_path'), '')), false);
-- A writer that loses the race for the head must see the winner's row, and not fail.
SET default_transaction_isolation = 'read committed';
-- A paused node must not keep its locks.
SET idle_in_transaction_session_timeout = '5s';
-- The connection that shows other nodes that this one lives is always idle.
SET idle_session_timeout = 0;
-- Requests have timeouts of their own, and a migration, a rebuild or a backup may take long.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET standard_conforming_strings = on;
SET jit = off;
SET client_min_messages = warning;
