-- The read models that `retrace projections add` was given.
CREATE TABLE own_read_models (
    name       text PRIMARY KEY,
    version    serial,
    tables     text[] NOT NULL,
    create_sql text NOT NULL,
    fold_sql   text NOT NULL
);

-- The events that such a read model is to fold now. Outside of that it is empty.
CREATE VIEW history.batch AS
SELECT *
  FROM history.events
 WHERE position BETWEEN nullif(current_setting('retrace.batch_first', true), '')::bigint
                    AND nullif(current_setting('retrace.batch_last', true), '')::bigint;
