//! Reads the run in which a formal test has seen an assertion fail. It lies among the mutant's logs.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use vcd::{Command, IdCode, ScopeItem, VarType};

use super::logs::{self, LogOwner};
use crate::mutant::{MutantId, Wave, Waves};

pub const FILE: &str = "counterexample.vcd";
/// SymbiYosys gives each step this much time.
const STEP: u64 = 10;
const MOST_STEPS: usize = 128;
const MOST_SIGNALS: usize = 64;

pub fn path(results: &Path, id: MutantId) -> Option<PathBuf> {
    let files =
        walkdir::WalkDir::new(logs::folder(results, LogOwner::Mutant(id))).sort_by_file_name().into_iter().flatten();
    files
        .map(walkdir::DirEntry::into_path)
        .find(|path| path.ends_with(FILE) && path.iter().any(|part| part == logs::TASK_FILES))
}

/// Adds the signals among `items`, with the outermost first. Those that Yosys has made up are left out.
fn add_signals(items: &[ScopeItem], prefix: &str, signals: &mut Vec<(String, IdCode)>) {
    let is_users = |name: &str| !name.starts_with(['_', '$']) && !name.ends_with("_EN");
    for item in items {
        if let ScopeItem::Var(own) = item
            && is_users(&own.reference)
            && own.var_type != VarType::Event
        {
            signals.push((format!("{prefix}{}", own.reference), own.code));
        }
    }
    for item in items {
        if let ScopeItem::Scope(inner) = item
            && is_users(&inner.identifier)
        {
            add_signals(&inner.items, &format!("{prefix}{}.", inner.identifier), signals);
        }
    }
}

pub fn waves(results: &Path, id: MutantId) -> Option<Waves> {
    let mut parser = vcd::Parser::new(BufReader::new(File::open(path(results, id)?).ok()?));
    let (header, mut signals) = (parser.parse_header().ok()?, Vec::new());
    let top = header.items.iter().find_map(|item| if let ScopeItem::Scope(top) = item { Some(top) } else { None })?;
    add_signals(&top.items, "", &mut signals);
    signals.truncate(MOST_SIGNALS);
    let (mut now, mut steps) = (HashMap::new(), Vec::<Vec<String>>::new());
    for command in parser {
        match command.ok()? {
            Command::ChangeScalar(code, value) => _ = now.insert(code, value.to_string()),
            Command::ChangeVector(code, value) => _ = now.insert(code, value.to_string()),
            Command::Timestamp(time) if time > steps.len() as u64 * STEP => {
                steps.push(signals.iter().map(|(_, code)| now.get(code).cloned().unwrap_or("x".to_owned())).collect());
            }
            _ => {}
        }
    }
    let shown = steps.len().saturating_sub(MOST_STEPS)..steps.len();
    let wave = |(at, (name, _)): (usize, (String, _))| Wave {
        name,
        original: steps[shown.clone()].iter().map(|values| values[at].clone()).collect(),
        mutant: Vec::new(),
    };
    let signals = signals.into_iter().enumerate().map(wave).collect();
    (!steps.is_empty()).then(|| Waves::of_steps(&top.identifier, shown, signals))
}
