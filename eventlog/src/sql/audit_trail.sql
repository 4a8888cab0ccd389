-- A page of the audit trail, with each actor's name and address put back.
SELECT page.position, page.at, page.hash,
       page.entry || jsonb_build_object(
           'actorUsername', (SELECT payload #>> '{change,UserCreated,username}'
                               FROM readable_events
                              WHERE aggregate_id = page.entry ->> 'actorUserId'
                                AND aggregate_type = 'User'
                                AND sequence = 1),
           'details', coalesce(page.entry -> 'details', '{}')
                      || jsonb_strip_nulls(jsonb_build_object('client', address))
       ) AS entry
  FROM (SELECT *
          FROM audit
         WHERE entry @> ANY($1)
           AND ($2::text[] IS NULL OR entry ->> 'robotId' = ANY($2))
           AND position < $3
           AND at BETWEEN coalesce($4, '-infinity') AND coalesce($5, 'infinity')
         ORDER BY position DESC
         LIMIT $6) page
  LEFT JOIN audit_addresses USING (position)
 ORDER BY page.position DESC
