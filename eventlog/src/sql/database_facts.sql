-- All that the requirements are checked against.
SELECT current_setting('server_version_num')::integer / 10000 AS major_version,
       current_setting('server_encoding') AS encoding,
       current_setting('transaction_read_only')::boolean AS is_read_only,
       current_setting('fsync')::boolean AS has_fsync,
       current_setting('full_page_writes')::boolean AS has_full_page_writes,
       current_setting('autovacuum')::boolean AS has_autovacuum,
       quote_ident(current_user) AS role,
       quote_ident(current_database()) AS database,
       has_database_privilege(current_database(), 'CREATE') AS may_create_schemas,
       EXISTS (SELECT FROM pg_namespace
                WHERE nspname = 'public'
                  AND has_schema_privilege(oid, 'CREATE')
                  AND has_schema_privilege(oid, 'USAGE')) AS may_create_tables,
       installed.owner,
       coalesce(installed.is_ours, true) AS owns_tables,
       least(current_setting('max_connections')::integer
                 - current_setting('superuser_reserved_connections')::integer,
             (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = current_user),
             (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())
       ) AS max_connections,
       inet_server_port() AS server_port,
       clock_timestamp() AS time
  FROM (SELECT) one_row
  LEFT JOIN (SELECT relowner::regrole::text AS owner, pg_has_role(relowner, 'USAGE') AS is_ours
               FROM pg_class
               JOIN pg_namespace ON pg_namespace.oid = relnamespace
              WHERE nspname = 'public' AND relname = 'log_head') installed ON true
