-- A node keeps an advisory lock on its id while it lives, so the lease of a dead one is free at once.
INSERT INTO leases AS lease VALUES ($1, $2, now() + $3 * interval '1 second')
ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, until = excluded.until
WHERE lease.holder = $2 OR lease.until < now() OR pg_try_advisory_xact_lock(lease.holder)
