-- Version 1 of league.db. Later versions are reached through the migrations in database.py.

-- Who has entered.

CREATE TABLE versions (
    id        INTEGER PRIMARY KEY,
    name      TEXT NOT NULL,
    digest    TEXT NOT NULL,
    source    TEXT NOT NULL,  -- where it came from, to tell a new version from a namesake
    submitted TEXT NOT NULL
);
CREATE INDEX versions_by_name ON versions (name);

CREATE TABLE entries (
    name_key  TEXT PRIMARY KEY,  -- the same for names that differ only in letter case or form
    version   INTEGER NOT NULL REFERENCES versions,
    withdrawn INTEGER NOT NULL DEFAULT 0
);

-- An index of the nights' files, from which `referee rebuild` can make it again.

CREATE TABLE nights (
    id              TEXT PRIMARY KEY,  -- also the name of its folder
    number          INTEGER NOT NULL,
    season          TEXT NOT NULL,
    practice        INTEGER NOT NULL,
    committed       INTEGER NOT NULL,
    commitment      TEXT NOT NULL,
    format          TEXT NOT NULL,
    started         TEXT NOT NULL,
    status          TEXT NOT NULL,     -- unfinished, finished or abandoned
    expected_series INTEGER NOT NULL,
    records         INTEGER NOT NULL,  -- how many of its signed records this index has taken in
    revision        INTEGER NOT NULL   -- grows with every change to the night's rows
);

CREATE TABLE series (
    night   TEXT NOT NULL REFERENCES nights ON DELETE CASCADE,
    id      TEXT NOT NULL,
    stage   TEXT NOT NULL,
    round   INTEGER NOT NULL,
    leg     INTEGER NOT NULL,
    board   INTEGER NOT NULL,
    bot_0   TEXT NOT NULL,
    bot_1   TEXT NOT NULL,
    score_0 INTEGER NOT NULL,
    score_1 INTEGER NOT NULL,
    winner  TEXT,
    status  TEXT NOT NULL,     -- waiting, playing or over
    wins_0  INTEGER NOT NULL,  -- these three count the games that stand and were begun, for ratings
    wins_1  INTEGER NOT NULL,
    draws   INTEGER NOT NULL,
    PRIMARY KEY (night, id)    -- rowid is the order of the schedule
);

CREATE TABLE games (
    night         TEXT NOT NULL REFERENCES nights ON DELETE CASCADE,
    series        TEXT NOT NULL,
    game          INTEGER NOT NULL,
    attempt       INTEGER NOT NULL,
    bot_0         TEXT NOT NULL,
    bot_1         TEXT NOT NULL,
    winner        TEXT,              -- as it stands, after any ruling
    reason        TEXT NOT NULL,
    played_winner TEXT,              -- as the replay says
    played_reason TEXT NOT NULL,
    moves_0       INTEGER NOT NULL,
    moves_1       INTEGER NOT NULL,
    charged_us_0  INTEGER NOT NULL,  -- over all its moves
    charged_us_1  INTEGER NOT NULL,
    slowest_us_0  INTEGER NOT NULL,
    slowest_us_1  INTEGER NOT NULL,
    peak_memory_0 INTEGER NOT NULL,
    peak_memory_1 INTEGER NOT NULL,
    PRIMARY KEY (night, series, game, attempt)
) WITHOUT ROWID;

CREATE TABLE standings (
    night      TEXT NOT NULL REFERENCES nights ON DELETE CASCADE,
    position   INTEGER NOT NULL,  -- the row's, from 0; a place can be shared
    bot        TEXT NOT NULL,
    digest     TEXT NOT NULL,
    standing   TEXT NOT NULL,     -- a Standing, as JSON
    PRIMARY KEY (night, position)
) WITHOUT ROWID;

-- Who may upload. No file holds these, so a new database needs new invitations.

CREATE TABLE invites (
    name_key     TEXT PRIMARY KEY,
    name         TEXT NOT NULL,
    token_sha256 TEXT NOT NULL UNIQUE,
    issued       TEXT NOT NULL
);
