-- Format 2 of the results database. A column that is described as JSON holds the Rust type that is named.

-- What outcomes depend on, as JSON (`Inputs`). An id is never used again, or stale outcomes would hold again.
CREATE TABLE IF NOT EXISTS main.inputs (id INTEGER PRIMARY KEY AUTOINCREMENT, inputs TEXT NOT NULL);

-- How each step ended for each mutant, as JSON (`Outcome`). `turn` counts a mutant's steps in the order of running.
-- `record` is JSON too (`StoredStep`).
CREATE TABLE main.outcomes (
    mutant TEXT NOT NULL, turn INTEGER NOT NULL, kind TEXT, test TEXT,
    outcome TEXT NOT NULL, inputs INTEGER NOT NULL, millis INTEGER NOT NULL, record TEXT,
    PRIMARY KEY (mutant, turn)
) WITHOUT ROWID;

-- What else is known of each mutant that has outcomes, as JSON (`Judgement`).
CREATE TABLE main.judgements (mutant TEXT PRIMARY KEY, details TEXT NOT NULL) WITHOUT ROWID;

-- Boogie's runs of each program, as JSON. `program` is a digest of the text and of the verifier.
CREATE TABLE main.boogie_runs (
    program TEXT NOT NULL, turn INTEGER NOT NULL, run TEXT NOT NULL,
    PRIMARY KEY (program, turn)
);

-- Finished campaigns, as JSON (`PastRun`).
CREATE TABLE IF NOT EXISTS main.runs (id INTEGER PRIMARY KEY, run TEXT NOT NULL);

-- Single facts, as JSON: how `mutations.json` was made, which shard this is, the last baseline and what it observed,
-- and which inputs have expired.
CREATE TABLE IF NOT EXISTS main.notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

PRAGMA user_version = 2;
