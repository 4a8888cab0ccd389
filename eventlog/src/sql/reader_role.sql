-- A pattern for format(), which takes the role's name, its password and the database.
CREATE ROLE %1$I LOGIN PASSWORD %2$L CONNECTION LIMIT 5;
ALTER ROLE %1$I SET default_transaction_read_only = on;
-- A rebuild has to wait for every reader of its tables.
ALTER ROLE %1$I SET statement_timeout = '10min';
ALTER ROLE %1$I SET idle_in_transaction_session_timeout = '1min';

GRANT CONNECT ON DATABASE %3$I TO %1$I;
GRANT USAGE ON SCHEMA history, read TO %1$I;
GRANT SELECT ON ALL TABLES IN SCHEMA history, read, rebuild TO %1$I;
-- A table that is rebuilt keeps the rights that it was made with.
ALTER DEFAULT PRIVILEGES IN SCHEMA history, read, rebuild GRANT SELECT ON TABLES TO %1$I;
