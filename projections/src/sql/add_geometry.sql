-- Gives the elements a PostGIS column, unless they have one.
-- Nothing needs PostGIS, so it is no fault if it is not installed, or if this role may not enable it.
DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = '{schema}.map_elements'::regclass AND attname = 'geom') THEN
        CREATE EXTENSION IF NOT EXISTS postgis;
        ALTER TABLE {schema}.map_elements ADD geom geometry GENERATED ALWAYS AS (ST_GeomFromText(wkt, 0)) STORED;
    END IF;
EXCEPTION WHEN feature_not_supported OR undefined_file OR insufficient_privilege THEN
    NULL;
END $$;
