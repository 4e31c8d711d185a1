-- Version 5 of league.db.

-- What the entry check measured. A forecast needs it until that version has played a night.
CREATE TABLE check_times (
    digest   TEXT PRIMARY KEY,
    move_us  INTEGER NOT NULL,  -- the mean
    start_us INTEGER NOT NULL
) WITHOUT ROWID;
