-- Gives the lease $1 to the node $2 for $3 seconds, if that node has it, its term is over, or its holder is dead.
-- A node keeps an advisory lock on its id while it lives, so the lease of a dead one is free at once. A node that
-- has lost its own lock waits out the term, or two such nodes would keep taking the lease from each other.
INSERT INTO leases AS lease
VALUES ($1, $2, now() + $3 * interval '1 second')
    ON CONFLICT (name) DO UPDATE
   SET holder = excluded.holder, until = excluded.until
 WHERE lease.holder = $2
    OR lease.until < now()
    OR (pg_try_advisory_xact_lock(lease.holder) AND NOT pg_try_advisory_xact_lock($2))
