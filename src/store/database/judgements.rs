//! Reads and writes each mutant's judgement and its outcomes.
//!
//! A whole matrix has an outcome for each mutant and test. So a campaign is read through the rows in its judgements, and
//! of each mutant's outcomes only the deciding one is looked up.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rusqlite::{Row, Transaction, params};

use super::{Database, json_in};
use crate::mutant::{
    Cell, CurrentInputs, Diagnosis, FullJudgement, InputsId, Judgement, Mutant, MutantId, Outcome, StepOutcome, Verdict,
};

const SELECT_OUTCOMES: &str = "SELECT kind, test, outcome, inputs, millis, record FROM outcomes WHERE mutant = ?";

fn outcome_in(row: &Row<'_>) -> Result<StepOutcome> {
    Ok(StepOutcome {
        kind: serde_json::from_value(row.get::<_, Option<String>>(0)?.into())?,
        test: row.get(1)?,
        outcome: json_in(row, 2)?,
        inputs: InputsId(row.get(3)?),
        millis: row.get::<_, i64>(4)?.try_into()?,
        record: row.get_ref(5)?.as_str_or_null()?.map(serde_json::from_str).transpose()?,
    })
}

fn outcomes_of(transaction: &Transaction<'_>, mutant: &str) -> Result<Vec<StepOutcome>> {
    transaction.prepare_cached(SELECT_OUTCOMES)?.query_and_then([mutant], outcome_in)?.collect()
}

/// Reads a mutant and its `details` from `row`, and looks up the outcome that decides under the `current` inputs.
fn judgement_in(
    transaction: &Transaction<'_>,
    row: &Row<'_>,
    current: &CurrentInputs,
) -> Result<(MutantId, Judgement)> {
    let (mutant, mut judgement) = (row.get_ref(0)?.as_str()?, json_in::<Judgement>(row, 1)?);
    let id = mutant.parse().map_err(anyhow::Error::msg)?;
    if judgement.row.has_verdict(current) {
        judgement.details.retain(|(test, _)| current.of_tests.contains(*test));
    }
    let deciding = match judgement.row.deciding(current) {
        _ if judgement.row.is_empty() => {
            let first = outcomes_of(transaction, mutant)?.into_iter().min_by_key(|step| step.outcome.is_pass());
            first.map(|step| StepOutcome { kind: step.kind.filter(|_| !step.outcome.is_pass()), ..step })
        }
        Some(test) => {
            let mut query = transaction.prepare_cached(&format!("{SELECT_OUTCOMES} AND turn = ?"))?;
            query.query_and_then(params![mutant, test.0], outcome_in)?.next().transpose()?
        }
        None => return Ok((id, judgement)),
    };
    // Without this check, a mutant whose outcomes were lost would pass for a survivor.
    judgement.deciding = Some(Box::new(deciding.context("a judgement has no outcome")?));
    Ok((id, judgement))
}

fn judgement_of(transaction: &Transaction<'_>, id: MutantId, current: &CurrentInputs) -> Result<Option<Judgement>> {
    let mut query = transaction.prepare_cached("SELECT mutant, details FROM judgements WHERE mutant = ?")?;
    let found = query.query_and_then([id.to_string()], |row| judgement_in(transaction, row, current))?.next();
    Ok(found.transpose()?.map(|(_, judgement)| judgement))
}

fn store_summary(transaction: &Transaction<'_>, mutant: &str, judgement: &Judgement) -> Result<()> {
    let mut store = transaction.prepare_cached("INSERT OR REPLACE INTO judgements VALUES (?, ?)")?;
    Ok(store.execute([mutant, &serde_json::to_string(judgement)?]).map(drop)?)
}

fn forget_mutant(transaction: &Transaction<'_>, mutant: &str) -> Result<()> {
    transaction.prepare_cached("DELETE FROM outcomes WHERE mutant = ?")?.execute([mutant])?;
    transaction.prepare_cached("DELETE FROM judgements WHERE mutant = ?")?.execute([mutant])?;
    Ok(())
}

impl Database {
    /// Returns the last judgement of every mutant that has one, as it reads under the `current` inputs.
    pub fn judgements(&self, current: &CurrentInputs) -> Result<HashMap<MutantId, Judgement>> {
        self.transaction(|transaction| {
            let mut query = transaction.prepare("SELECT mutant, details FROM judgements")?;
            query.query_and_then([], |row| judgement_in(transaction, row, current))?.collect()
        })
    }

    pub fn judged_mutants(&self) -> Result<Vec<MutantId>> {
        self.select("SELECT mutant FROM judgements", [], |row| {
            row.get_ref(0)?.as_str()?.parse().map_err(anyhow::Error::msg)
        })
    }

    /// Returns a mutant's last judgement, and those of its outcomes whose inputs are `current`.
    pub fn outcomes(&self, id: MutantId, current: &CurrentInputs) -> Result<Option<(Judgement, Vec<StepOutcome>)>> {
        self.transaction(|transaction| {
            let Some(judgement) = judgement_of(transaction, id, current)? else { return Ok(None) };
            if let Some(whole) = judgement.deciding.as_deref().filter(|_| judgement.row.is_empty()) {
                let whole = current.contains(whole.inputs).then(|| StepOutcome { kind: None, ..whole.clone() });
                return Ok(Some((judgement, Vec::from_iter(whole))));
            }
            let mut outcomes = outcomes_of(transaction, &id.to_string())?;
            let is_in_row = |step: &StepOutcome| judgement.row.has(step.cell(), step.inputs.0);
            outcomes.retain(|step| current.contains(step.inputs) && is_in_row(step));
            outcomes.extend(judgement.row.tests(&[Cell::NotReached], current).map(StepOutcome::not_reached));
            Ok(Some((judgement, outcomes)))
        })
    }

    /// Replaces what is stored for these mutants: for all of them, or for none.
    pub fn store_judgements(&self, judgements: &[(MutantId, FullJudgement)]) -> Result<()> {
        self.transaction(|transaction| {
            let mut add_outcome = transaction.prepare_cached("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (id, judgement) in judgements {
                let mutant = id.to_string();
                forget_mutant(transaction, &mutant)?;
                store_summary(transaction, &mutant, &judgement.summary)?;
                for StepOutcome { kind, test, outcome, inputs, millis, record } in
                    judgement.outcomes().iter().filter(|step| step.outcome != Outcome::NotReached)
                {
                    let (kind, outcome) = (serde_json::to_value(kind)?, serde_json::to_string(outcome)?);
                    let (millis, record) = (*millis as i64, record.as_ref().map(serde_json::to_string).transpose()?);
                    add_outcome.execute((&mutant, inputs.0, kind.as_str(), test, outcome, inputs.0, millis, record))?;
                }
            }
            Ok(())
        })
    }

    /// Replaces the judgements of these mutants, whose outcomes stay as they are.
    pub fn store_summaries(&self, judgements: &[(MutantId, Judgement)]) -> Result<()> {
        self.transaction(|transaction| {
            judgements.iter().try_for_each(|(id, judgement)| store_summary(transaction, &id.to_string(), judgement))
        })
    }

    pub fn forget_judgements(&self, mut ids: impl Iterator<Item = MutantId>) -> Result<()> {
        self.transaction(|transaction| ids.try_for_each(|id| forget_mutant(transaction, &id.to_string())))
    }

    /// Adds a diagnosis to `mutant`, if it is still stored as a survivor under the `current` inputs.
    pub fn store_diagnosis(&self, mutant: &Mutant, current: &CurrentInputs, diagnosis: &Diagnosis) -> Result<()> {
        self.transaction(|transaction| {
            // A transaction that reads first cannot wait for another writer, so this one takes the lock at once.
            transaction.execute("DELETE FROM judgements WHERE 0", [])?;
            let survivor = judgement_of(transaction, mutant.id, current)?.filter(|stored| {
                stored.patch == mutant.patch.digest() && stored.holds(current) && stored.verdict() == Verdict::Survived
            });
            let Some(mut judgement) = survivor else { return Ok(()) };
            // The diagnosis is of today's tests, and would count as outdated beside the outcome of any other.
            judgement.row.drop_stale(current);
            judgement.diagnosis = Some(Box::new(diagnosis.clone()));
            store_summary(transaction, &mutant.id.to_string(), &judgement)
        })
    }
}
