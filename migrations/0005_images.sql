-- Floor plans. An event names one by its hash, so a row never changes, and clones of a map share it.
CREATE TABLE images (
    sha256     text COLLATE "C" PRIMARY KEY,
    media_type text NOT NULL,
    data       bytea NOT NULL
);
ALTER TABLE images ALTER data SET STORAGE EXTERNAL;
