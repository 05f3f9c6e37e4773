//! Keeps what each compiler of the baseline has read, for the prover.

use std::collections::HashMap;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::campaign::sandbox::{Footprint, Places};
use crate::config::normalise;
use crate::mutant::{Digest, Source};
use crate::store::source;
use crate::tools::Simulator;
use crate::tools::process::{Program, Trace};
use crate::verilog::filelist::SimulatorArguments;
use crate::verilog::{self, Compiled, CompiledFile};

/// The sandbox has to be as the baseline has left it, since the files are read there.
pub struct CompiledSources<'s> {
    places: &'s Places<'s>,
    footprint: &'s Footprint,
    /// Many builds read the same files.
    read: HashMap<PathBuf, Option<Arc<Source>>>,
    found: IndexMap<Digest, Compiled>,
}

/// Returns the files that the process `compiler` and its helpers have opened, each with the number of its first call.
fn opened_by(trace: &Trace, compiler: usize) -> IndexMap<PathBuf, u64> {
    // Verilator leaves the C++ to make.
    let is_helper = |at: &usize| !trace.processes[*at].programs.iter().any(|program| program.name().ends_with("make"));
    let belongs = |at: &usize| {
        successors(Some(*at), |&at| trace.processes[at].parent).take_while(is_helper).any(|above| above == compiler)
    };
    let mut opened = IndexMap::new();
    for (path, call) in (compiler..trace.processes.len()).filter(belongs).flat_map(|at| &trace.processes[at].opened) {
        opened.entry(normalise(path)).or_insert(*call);
    }
    opened
}

impl<'s> CompiledSources<'s> {
    pub fn new(places: &'s Places<'s>, footprint: &'s Footprint) -> Self {
        Self { places, footprint, read: HashMap::new(), found: IndexMap::new() }
    }

    /// Adds the run of the `program` in the `process` at this position in the `trace`.
    pub fn add(&mut self, trace: &Trace, process: usize, program: &Program, simulator: Simulator) {
        let mut arguments = SimulatorArguments::default();
        arguments.read_arguments(program.arguments.clone(), &program.folder);
        let SimulatorArguments { files, mut defines, include_dirs, libraries, parameters, .. } = arguments;
        defines.push(simulator.own_macro.to_owned());
        let include_dirs = include_dirs.into_iter().chain(libraries).chain([program.folder.clone()]);
        let include_dirs = include_dirs.map(|folder| normalise(&folder)).collect();
        let mut compiled = Compiled { defines, include_dirs, ..Compiled::default() };

        let (listed, opened) = (Vec::from_iter(files.iter().map(|file| normalise(file))), opened_by(trace, process));
        let listed: Vec<_> = listed.iter().filter(|path| opened.contains_key(*path)).collect();
        for location in listed.iter().copied().chain(opened.keys().filter(|path| !listed.contains(path))) {
            let name = self.places.name_of(location);
            let used = name.as_ref().and_then(|name| self.footprint.files.get(name)).or(trace.files.get(location));
            let is_projects = name.as_ref().is_some_and(|name| self.footprint.files.contains_key(name));
            if !is_projects && !verilog::is_source(location) {
                continue;
            }
            let is_overwritten = used.is_some_and(|used| used.is_changed_after(opened[location]));
            match self.source_at(location, is_overwritten) {
                Some(source) => compiled.files.push(CompiledFile {
                    location: location.clone(),
                    source,
                    is_listed: listed.contains(&location),
                }),
                None if verilog::is_source(location) => {
                    let name = name.as_deref().or(location.file_name().map(Path::new)).unwrap_or(location).display();
                    compiled.doubt = Some(format!("the tests compile {name}, and then remove it or write over it"));
                }
                None => {}
            }
        }
        if !compiled.files.is_empty() || compiled.doubt.is_some() {
            self.found.entry(compiled.digest()).or_insert(compiled).parameters.push(parameters);
        }
    }

    fn read(&mut self, path: &Path, name: &Path) -> Option<Arc<Source>> {
        let read = || Some(Arc::new(Source::new(name.to_string_lossy(), source::read(path).ok()?)));
        self.read.entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// Returns what the compiler found at `location`, unless that can no longer be told.
    fn source_at(&mut self, location: &Path, is_overwritten: bool) -> Option<Arc<Source>> {
        let (places, footprint) = (self.places, self.footprint);
        let name = places.name_of(&location.canonicalize().unwrap_or(location.to_owned()));
        let left = self.read(location, name.as_deref().or(location.file_name().map(Path::new))?);
        if name.is_some_and(|name| !footprint.is_product(&name)) {
            return left;
        }
        // Some flows copy the sources to a build folder first.
        let is_namesake = |name: &&PathBuf| name.file_name() == location.file_name() && footprint.has_read(name);
        let namesakes = footprint.files.keys().filter(is_namesake).filter(|name| !footprint.is_product(name));
        let originals: Vec<_> = namesakes.filter_map(|name| self.read(&places.root.join(name), name)).collect();
        let is_copied = |original: &&Arc<Source>| left.as_ref().is_none_or(|left| left.bytes() == original.bytes());
        match (originals.iter().find(is_copied), is_overwritten) {
            (Some(original), _) if originals.len() == 1 || !is_overwritten => Some(Arc::clone(original)),
            (_, true) => None,
            (_, false) => left,
        }
    }

    /// Returns each different body of code that was compiled.
    pub fn finish(self) -> Vec<Compiled> {
        self.found.into_values().collect()
    }
}
