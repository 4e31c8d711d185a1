-- Version 4 of league.db.

ALTER TABLE versions ADD COLUMN house INTEGER NOT NULL DEFAULT 0;  -- a yardstick, with no place in the table
