-- Shows a database of format 1 as format 2, to this connection alone, and without changing the file.
-- Damaged JSON is passed on as it is, so that whoever reads it reports the damage.

CREATE TEMP VIEW inputs AS SELECT id, inputs FROM bases;

CREATE TEMP VIEW outcomes (mutant, turn, kind, test, outcome, inputs, millis, record) AS
SELECT id, 0, NULL, iif(json_valid(outcome), outcome ->> 'test', NULL),
    iif(json_valid(outcome),
        json_object('verdict_only', json_object('verdict', outcome -> 'verdict', 'reason', outcome -> 'reason')),
        outcome),
    basis, 0, NULL
FROM verdicts;

CREATE TEMP VIEW judgements (mutant, details) AS
SELECT id,
    iif(json_valid(outcome), json_set(json_remove(outcome, '$.verdict', '$.reason', '$.test'), '$.patch', patch), outcome)
FROM verdicts;

CREATE TEMP VIEW boogie_runs (program, turn, run) AS
SELECT substr(name, length('runs ') + 1), each.key, each.value
FROM notes, json_each(iif(json_valid(notes.value), notes.value, json_array(notes.value))) AS each
WHERE name GLOB 'runs *';
