//! Makes the operators' mutants, and writes them to `mutations.json` beside those from elsewhere.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::filter::Filter;
use super::unmutated::{self, Unmutated};
use crate::campaign::Project;
use crate::error::bad_input;
use crate::mutant::{Digest, Mutant, OperatorSet, Source};
use crate::store::mutations::{EntriesByFile, EntryToWrite, MutationsFile};
use crate::store::{Database, atomic, mutations, source};
use crate::tools::profiles::sby;
use crate::verilog::{self, Design, Logic, ParseContext, ParseProblem};

/// Says which of all possible mutants are wanted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// Overrides the config's `num_mutations`.
    pub count: Option<usize>,
    pub seed: u64,
    pub filter: Filter,
    /// With none, the project keeps the set that it has. A stored selection has none only if it is of the first set.
    pub operator_set: Option<OperatorSet>,
}

impl Selection {
    /// Returns the selection of the last `mutate`, if `mutations.json` is still there.
    pub fn last(project: &Project) -> Result<Self> {
        let generation = if project.mutations_path().exists() { Generation::last(project)? } else { None };
        Ok(Self { operator_set: None, ..generation.map(|generation| generation.selection).unwrap_or_default() })
    }

    /// Whether the operators make `mutant` for this selection. A type that is asked for by name is made whole, apart
    /// from what a later set has added to it.
    pub fn makes(&self, mutant: &Mutant) -> bool {
        let is_named = || self.filter.types.iter().any(|kind| kind.eq_ignore_ascii_case(&mutant.kind));
        mutant.sets.contains(&self.set())
            || is_named() && *mutant.sets.start() <= self.set().max(verilog::first_set_with(&mutant.kind))
    }

    fn set(&self) -> OperatorSet {
        self.operator_set.unwrap_or(OperatorSet::FIRST)
    }
}

/// Records how `mutations.json` was made, so that it can be made again when the design changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Generation {
    pub selection: Selection,
    #[serde(rename = "ingredients")]
    pub design_digest: Digest,
    /// This is the digest of `mutations.json` as we wrote it. Once the user has edited it, it is not made again.
    pub document: u64,
}

impl Generation {
    pub const NOTE: &str = "recipe";

    fn last(project: &Project) -> Result<Option<Self>> {
        Database::existing(&project.results.path)?.map_or(Ok(None), |database| database.note(Self::NOTE))
    }

    /// Returns how `document` was generated, if we wrote it.
    pub fn of(document: &MutationsFile<'_>, database: &Database) -> Result<Option<Self>> {
        Ok(database.note::<Self>(Self::NOTE)?.filter(|generation| generation.document == document.digest()))
    }

    pub fn store(&self, database: &Database) -> Result<()> {
        database.set_note(Self::NOTE, self)
    }
}

/// Returns the lines that define macros in the file at `path`, and in its includes that have not been `seen`.
fn macro_lines(context: &ParseContext, path: &Path, text: &[u8], seen: &mut HashSet<PathBuf>) -> Vec<Vec<u8>> {
    static DIRECTIVE: LazyLock<Regex> =
        crate::pattern!(r#"(?m)^\s*(?://\s*)?`(?:include\s*"([^"]+)"|(?:define|undef)\b.*)"#);
    let mut lines = Vec::new();
    for found in DIRECTIVE.captures_iter(&String::from_utf8_lossy(text)) {
        let Some(name) = found.get(1) else {
            lines.push(found[0].trim().as_bytes().to_vec());
            continue;
        };
        let folders = path.parent().into_iter().chain(context.include_dirs.iter().map(PathBuf::as_path));
        let mut candidates = folders.filter_map(|folder| folder.join(name.as_str()).canonicalize().ok());
        if let Some(file) = candidates.find(|file| file.is_file())
            && seen.insert(file.clone())
            && let Ok(text) = source::read(&file)
        {
            lines.extend(macro_lines(context, &file, &text, seen));
        }
    }
    lines
}

/// Returns a digest of everything in the design and the config that decides which mutants there are.
pub fn design_digest(project: &Project) -> Result<Digest> {
    let config = &project.config;
    let mut digest = Digest::of(config.arguments.defines.join("\n"))
        .and_number(config.num_mutations.map_or(u64::MAX, |count| count as u64))
        .and_number(config.arguments.include_dirs.len() as u64)
        .and_number(config.arguments.files.len() as u64);
    if !config.builds.is_empty() {
        digest = digest.and(serde_json::to_vec(&config.builds)?);
    }
    let (context, mut seen) = (config.parser_context(), HashSet::new());
    for name in &config.targets {
        let source = project.source(name)?;
        let lines = macro_lines(&context, &config.root.join(name), source.bytes(), &mut seen);
        digest = lines.iter().fold(digest.and(name).and_digest(source.digest()), Digest::and);
    }
    let others = config.compile_order().into_iter().filter(|name| !config.targets.contains(name));
    for source in others.filter_map(|name| project.source(&name).ok()) {
        let lines = macro_lines(&context, &config.root.join(source.path()), source.bytes(), &mut seen);
        digest = lines.iter().fold(digest, Digest::and);
    }
    Ok(digest)
}

pub struct GeneratedMutants {
    pub mutants: Vec<Mutant>,
    /// The sample was drawn from this many mutants.
    pub population: usize,
    pub problems: Vec<ParseProblem>,
    pub unmutated: Vec<Unmutated>,
}

/// What all sets of operators together make of the targets.
pub struct AllMutants {
    pub mutants: Vec<Mutant>,
    pub problems: Vec<ParseProblem>,
    /// Each target has its pieces of logic, once for each way in which it is compiled.
    pub logic: Vec<(String, Vec<Logic>)>,
}

pub fn all_mutants(project: &Project) -> Result<AllMutants> {
    let (mut mutants, mut problems, mut logic) = (Vec::new(), Vec::new(), Vec::new());
    // Tests that define other macros compile other code, and each one's has its mutants.
    for mut variant in project.config.variants() {
        // What only a proof sees is the test, and no part of the design.
        variant.context.defines.retain(|define| !sby::is_macro(define));
        let design = Design::parse(&project.sources(&variant.files)?, &variant.context);
        let is_target = |source: &Source| variant.targets.iter().any(|target| target == source.path());
        let mut made = design.mutants(is_target);
        logic.extend(design.logic(is_target).into_iter().map(|(name, pieces)| (name.to_owned(), pieces)));
        if !mutants.is_empty() {
            let key = |mutant: &Mutant| (mutant.source.digest(), mutant.span(), mutant.patch.digest());
            let known: HashSet<_> = mutants.iter().map(key).collect();
            made.retain(|mutant| !known.contains(&key(mutant)));
        }
        if mutants.is_empty() {
            mutants = made
        } else {
            mutants.extend(made)
        }
        // Other files are read only for their macros and ports.
        let is_new =
            |problem: &ParseProblem| variant.targets.contains(&problem.compiling) && !problems.contains(problem);
        problems.extend(design.problems.into_iter().filter(is_new).collect::<Vec<_>>());
    }
    Ok(AllMutants { mutants, problems, logic })
}

pub fn generate(project: &Project, selection: &Selection) -> Result<GeneratedMutants> {
    if selection.set() > OperatorSet::LATEST {
        let (set, remedy) = (selection.set(), "upgrade bitmoth, or choose a set with `bitmoth mutate --operator-set`");
        return Err(bad_input!("the project uses set {set} of the operators, which is a later release's; {remedy}"));
    }
    let AllMutants { mut mutants, problems, logic } = all_mutants(project)?;
    let is_wanted = selection.filter.compile(Some(&project.config))?;
    mutants.retain(|mutant| selection.makes(mutant));
    let (mut unmutated, is_wanted_file) =
        (unmutated::find(&project.config, &logic, &mutants), selection.filter.compile_files(Some(&project.config))?);
    unmutated.retain(|logic| is_wanted_file(&logic.file));
    mutants.retain(is_wanted);
    let population = mutants.len();
    if let Some(count) = selection.count.or(project.config.num_mutations).filter(|&count| count < population) {
        let mut ranks: Vec<_> = mutants.iter().map(|mutant| mutant.id.rank(selection.seed)).collect();
        let first_left_out = *ranks.select_nth_unstable(count).1;
        mutants.retain(|mutant| mutant.id.rank(selection.seed) < first_left_out);
    }
    Ok(GeneratedMutants { mutants, population, problems, unmutated })
}

#[derive(Debug)]
pub struct MutateSummary {
    pub made: usize,
    pub population: usize,
    /// This many entries were in the file already, and were not made by an operator.
    pub kept: usize,
    pub set: OperatorSet,
    pub warnings: Vec<String>,
    pub unmutated: Vec<Unmutated>,
}

/// Returns the project's set of operators: that of its `document`, or of its last `mutate`, or else the latest.
fn set_of(project: &Project, document: &MutationsFile<'_>) -> Result<OperatorSet> {
    let last = Generation::last(project)?;
    Ok(document.operator_set()?.or(last.map(|last| last.selection.set())).unwrap_or(OperatorSet::LATEST))
}

/// Replaces the operators' mutants in `mutations.json`.
pub fn mutate(project: &Project, selection: &Selection) -> Result<MutateSummary> {
    let is_known = |kind: &str| verilog::type_names().any(|name| name.eq_ignore_ascii_case(kind));
    if let Some(unknown) = selection.filter.types.iter().find(|kind| !is_known(kind)) {
        let known = verilog::type_names().collect::<Vec<_>>().join(", ");
        return Err(bad_input!("there is no mutation type `{unknown}`; the types are {known}"));
    }
    let design_digest = design_digest(project)?;
    let _lock = atomic::lock(&project.mutations_path());
    let path = project.mutations_path();
    let (kept_entries, set) = MutationsFile::read(&path).and_then(|document| {
        let set = selection.operator_set.map_or_else(|| set_of(project, &document), Ok)?;
        Ok((document.non_operator_entries()?, set))
    })?;
    let selection = &Selection { operator_set: Some(set), ..selection.clone() };
    let GeneratedMutants { mutants, population, problems, unmutated } = generate(project, selection)?;
    let mut warnings: Vec<_> = problems.iter().map(ParseProblem::to_string).collect();
    if mutants.is_empty() {
        let cause = match (population, selection.filter.is_empty()) {
            (0, true) => "the target files hold no logic that can be mutated; check `target_files` and `defines`",
            (0, false) => "no mutant matches the filter; check --file, --module and --type",
            _ => "0 mutants were asked for; raise or remove `num_mutations`",
        };
        warnings.extend(unmutated.iter().map(Unmutated::to_string).chain([cause.to_owned()]));
        return Err(bad_input!("{}", warnings.join("\n")));
    }
    let database = project.database(&mut warnings)?;
    let document = rewrite(project, &kept_entries, &mutants, selection)?;
    Generation { selection: selection.clone(), design_digest, document }.store(&database)?;
    Ok(MutateSummary { made: mutants.len(), population, kept: kept_entries.len(), set, warnings, unmutated })
}

/// Writes the `kept_entries` and then the `mutants` of `selection` to `mutations.json`, and returns its digest.
pub fn rewrite(
    project: &Project,
    kept_entries: &[(String, Box<RawValue>)],
    mutants: &[Mutant],
    selection: &Selection,
) -> Result<u64> {
    let mut lists = EntriesByFile::new();
    kept_entries.iter().for_each(|(file, raw)| lists.entry(file.clone()).or_default().push(EntryToWrite::Raw(raw)));
    for of_file in mutants.chunk_by(|left, right| left.source.path() == right.source.path()) {
        let key = file_key(project, of_file[0].source.path());
        lists
            .entry(key)
            .or_default()
            .extend(of_file.iter().map(|mutant| EntryToWrite::Generated(mutant, selection.set())));
    }
    mutations::write(&project.mutations_path(), &lists)
}

/// Returns a file's key in `mutations.json`. It is relative to the config's folder, so that the project can move.
pub fn file_key(project: &Project, name: &str) -> String {
    let path = project.config.root.join(name);
    pathdiff::diff_paths(&path, &project.config.folder).unwrap_or(path).to_string_lossy().into_owned()
}
