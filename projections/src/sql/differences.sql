-- The rows in which a live table differs from its copy that was built afresh.
SELECT key,
       CASE WHEN live.digest IS NULL THEN 'missing'
            WHEN built.digest IS NULL THEN 'extra'
            ELSE 'differs'
       END AS problem
  FROM (SELECT ({row_key})::text AS key, md5(whole_row::text) AS digest FROM read.{table} whole_row) live
  FULL JOIN (SELECT ({row_key})::text AS key, md5(whole_row::text) AS digest FROM compare.{table} whole_row) built
       USING (key)
 WHERE live.digest IS DISTINCT FROM built.digest
 ORDER BY key
 LIMIT {limit}
