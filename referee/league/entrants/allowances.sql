-- Version 2 of private/entrants.db.

ALTER TABLE entrants ADD COLUMN extension TEXT;                           -- their own closing time
ALTER TABLE entrants ADD COLUMN takes_tries INTEGER NOT NULL DEFAULT 0;   -- others may try a bot against theirs
