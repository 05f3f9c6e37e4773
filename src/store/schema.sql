-- Format 2 of the results database. A column that is described as JSON holds the Rust type that is named.

-- What the outcomes of one test depend on, as JSON (`Inputs`). An id is never used again, or stale outcomes would hold
-- again. The ids just below a test's own are left free, and stand for its cases.
CREATE TABLE IF NOT EXISTS main.inputs (id INTEGER PRIMARY KEY AUTOINCREMENT, inputs TEXT NOT NULL);

-- How each test ended for each mutant that it ran on, as JSON (`Outcome`). `record` is JSON too (`StoredStep`).
-- `turn` repeats `inputs`, and is 0 for a verdict of format 1.
CREATE TABLE main.outcomes (
    mutant TEXT NOT NULL, turn INTEGER NOT NULL, kind TEXT, test TEXT,
    outcome TEXT NOT NULL, inputs INTEGER NOT NULL, millis INTEGER NOT NULL, record TEXT,
    PRIMARY KEY (mutant, turn)
) WITHOUT ROWID;

-- Each judged mutant's row of the matrix, and what else is known of it, as JSON (`Judgement`).
CREATE TABLE main.judgements (mutant TEXT PRIMARY KEY, details TEXT NOT NULL) WITHOUT ROWID;

-- Boogie's runs of each program, as JSON. `program` is a digest of the text and of the verifier.
CREATE TABLE main.boogie_runs (
    program TEXT NOT NULL, turn INTEGER NOT NULL, run TEXT NOT NULL,
    PRIMARY KEY (program, turn)
);

-- Finished campaigns, as JSON (`PastRun`).
CREATE TABLE IF NOT EXISTS main.runs (id INTEGER PRIMARY KEY, run TEXT NOT NULL);

-- Single facts, as JSON: how `mutations.json` was made, which shard this is, the last baseline and what it observed,
-- which inputs have expired, which tests are flaky, and the smoke set that was last checked.
CREATE TABLE IF NOT EXISTS main.notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

PRAGMA user_version = 2;
