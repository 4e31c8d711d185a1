-- A table has two to five sides, so what was in the columns _0 and _1 gets a row for each side.

ALTER TABLE nights ADD COLUMN players INTEGER NOT NULL DEFAULT 2;
ALTER TABLE nights ADD COLUMN teams INTEGER NOT NULL DEFAULT 0;
ALTER TABLE nights ADD COLUMN transfer INTEGER NOT NULL DEFAULT 0;

ALTER TABLE series RENAME TO old_series;
ALTER TABLE games RENAME TO old_games;

CREATE TABLE series (
    night    TEXT NOT NULL REFERENCES nights ON DELETE CASCADE,
    id       TEXT NOT NULL,
    stage    TEXT NOT NULL,
    round    INTEGER NOT NULL,
    leg      INTEGER NOT NULL,
    board    INTEGER NOT NULL,
    winner   TEXT,
    status   TEXT NOT NULL,  -- waiting, playing or over
    finishes TEXT NOT NULL,  -- for ratings, as JSON: each order of the bots, and the games that ended so
    PRIMARY KEY (night, id)  -- rowid is the order of the schedule
);

CREATE TABLE series_sides (
    night  TEXT NOT NULL REFERENCES nights ON DELETE CASCADE,
    series TEXT NOT NULL,
    side   INTEGER NOT NULL,
    bot    TEXT NOT NULL,
    score  INTEGER NOT NULL,
    place  INTEGER NOT NULL,  -- so far, until the series is over
    PRIMARY KEY (night, series, side)
) WITHOUT ROWID;
CREATE INDEX series_sides_by_bot ON series_sides (bot);

CREATE TABLE games (
    night         TEXT NOT NULL REFERENCES nights ON DELETE CASCADE,
    series        TEXT NOT NULL,
    game          INTEGER NOT NULL,
    attempt       INTEGER NOT NULL,
    winner        TEXT,  -- as it stands, after any ruling
    reason        TEXT NOT NULL,
    played_winner TEXT,  -- as the replay says
    played_reason TEXT NOT NULL,
    moves         INTEGER NOT NULL,
    disputed_move INTEGER,  -- the first at which a bot forfeited
    PRIMARY KEY (night, series, game, attempt)
) WITHOUT ROWID;

CREATE TABLE game_sides (
    night       TEXT NOT NULL REFERENCES nights ON DELETE CASCADE,
    series      TEXT NOT NULL,
    game        INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    side        INTEGER NOT NULL,
    bot         TEXT NOT NULL,
    place       INTEGER,           -- these two as they stand; a void game has no places
    forfeited   INTEGER NOT NULL,
    fault       TEXT,              -- its reason, as the replay says
    moves       INTEGER NOT NULL,  -- those that the bot made itself, in all its seats
    charged_us  INTEGER NOT NULL,
    slowest_us  INTEGER NOT NULL,
    peak_memory INTEGER NOT NULL,
    PRIMARY KEY (night, series, game, attempt, side)
) WITHOUT ROWID;
CREATE INDEX game_sides_by_bot ON game_sides (bot);

INSERT INTO series
SELECT night, id, stage, round, leg, board, winner, status, (
    SELECT json_group_array(json_array(json_array(first, second), games)) FROM (
        SELECT bot_0 AS first, bot_1 AS second, wins_0 + draws / 2.0 AS games
        UNION ALL SELECT bot_1, bot_0, wins_1 + draws / 2.0
        ORDER BY first
    ) WHERE games > 0
) FROM old_series ORDER BY rowid;

INSERT INTO series_sides
SELECT night, id, side, bot, own, 1 + iif(status = 'over', coalesce(winner != bot, 0), own < theirs) FROM (
    SELECT *, 0 AS side, bot_0 AS bot, score_0 AS own, score_1 AS theirs FROM old_series
    UNION ALL SELECT *, 1, bot_1, score_1, score_0 FROM old_series
);

INSERT INTO games
SELECT night, series, game, attempt, winner, reason, played_winner, played_reason, moves_0 + moves_1,
    iif(played_reason IN ('played-out', 'draw', 'void', 'no-start'), NULL, moves_0 + moves_1 + 1)
FROM old_games;

WITH no_fault (reason) AS (VALUES ('played-out'), ('draw'), ('void'), ('awarded'), ('stalemate'))
INSERT INTO game_sides
SELECT night, series, game, attempt, side, bot,
    iif(reason = 'void', NULL, 1 + coalesce(winner != bot, 0)),
    reason NOT IN no_fault AND winner IS NOT bot,
    iif(played_reason NOT IN no_fault AND played_winner IS NOT bot, played_reason, NULL),
    moves, charged_us, slowest_us, peak_memory
FROM (
    SELECT *, 0 AS side, bot_0 AS bot, moves_0 AS moves, charged_us_0 AS charged_us,
        slowest_us_0 AS slowest_us, peak_memory_0 AS peak_memory FROM old_games
    UNION ALL SELECT *, 1, bot_1, moves_1, charged_us_1, slowest_us_1, peak_memory_1 FROM old_games
);

DROP TABLE old_series;
DROP TABLE old_games;
