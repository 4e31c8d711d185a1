-- Version 1 of private/entrants.db.

CREATE TABLE entrants (
    id        TEXT PRIMARY KEY,            -- it never changes, and says nothing of them
    name      TEXT,                        -- today's; none is left of one who was erased and had not played
    withdrawn INTEGER NOT NULL DEFAULT 0,
    erased    INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Every name that an entrant has had, oldest first. Nobody else is given one like it.
CREATE TABLE names (
    name     TEXT PRIMARY KEY,
    name_key TEXT NOT NULL,                -- the same for names that differ only in letter case or form
    entrant  TEXT NOT NULL REFERENCES entrants
);
CREATE INDEX names_by_key ON names (name_key);
CREATE INDEX names_by_entrant ON names (entrant);

-- An entrant's last version is the one that plays.
CREATE TABLE versions (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,  -- also in the names of its receipts
    entrant       TEXT NOT NULL REFERENCES entrants,
    digest        TEXT NOT NULL,
    source        TEXT NOT NULL,
    submitted     TEXT NOT NULL,
    source_digest TEXT,
    house         INTEGER NOT NULL,
    late          INTEGER NOT NULL
);
CREATE INDEX versions_by_entrant ON versions (entrant);
CREATE INDEX versions_by_digest ON versions (digest);

-- A token that is not here does not work, so no loss can bring one back.
CREATE TABLE tokens (
    sha256  TEXT PRIMARY KEY,
    entrant TEXT NOT NULL REFERENCES entrants,
    issued  TEXT NOT NULL,
    ended   TEXT                           -- replaced or revoked
) WITHOUT ROWID;
CREATE INDEX tokens_by_entrant ON tokens (entrant);
CREATE INDEX ended_tokens ON tokens (ended) WHERE ended IS NOT NULL;
CREATE UNIQUE INDEX one_working_token ON tokens (entrant) WHERE ended IS NULL;

-- The roster, in the order in which people were added.
CREATE TABLE people (
    entrant TEXT NOT NULL UNIQUE REFERENCES entrants,
    details TEXT NOT NULL,                 -- JSON
    listed  INTEGER NOT NULL,
    token   TEXT,
    imports TEXT NOT NULL                  -- JSON
);

-- The signed renames, and the stores of an earlier release, that the rows above have taken in.
CREATE TABLE taken_in (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE progress (
    revision    INTEGER NOT NULL,          -- grows with each change
    missed_ends INTEGER NOT NULL,          -- of tokens that were lost with an earlier registry
    has_roster  INTEGER NOT NULL,          -- stays set if the people were lost, and not erased
    recovering  INTEGER NOT NULL           -- it has the receipts' versions, but not the nights' withdrawals
);
INSERT INTO progress VALUES (0, 0, 0, 0);
