-- Version 2 of league.db.

ALTER TABLE versions ADD COLUMN source_digest TEXT;  -- of what it was built from, if the league built it
