-- Version 6 of league.db. Entrants move to private/entrants.db, and their tables here are then dropped.

-- How far that registry had come, so that a lost or older one is noticed. No row until the move is over.
CREATE TABLE registry_seen (
    revision     INTEGER NOT NULL,
    ended_tokens INTEGER NOT NULL,
    has_roster   INTEGER NOT NULL
);
