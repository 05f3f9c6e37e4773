//! Looks at the files that a source may include before the parser library does, which reads any file without limits.
//!
//! The library is given a marker in place of each file that it must not read. So a file is refused only if an active
//! `include` reaches it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use encoding_rs::Encoding;
use sv_lexer::{Kind as Lexeme, Token};
use sv_preprocessor::{Output, overlay};

use super::{dialects, limits};
use crate::store::source;
use crate::verilog::ParseContext;

/// Including a file costs at least as much as reading this many bytes.
const LEAST_COST: u64 = 4096;
const MARKER: &str = "// bitmoth refuses this file: ";

/// An `include` directive, with one of the files that it may mean.
#[derive(Clone)]
struct Include {
    file: PathBuf,
    /// It stands under an `ifndef` whose macro is defined before it, so it is followed only once.
    is_guarded: bool,
}

#[derive(Default)]
struct Header {
    size: u64,
    includes: Vec<Include>,
    /// The library has to read this in place of the file.
    stand_in: Option<String>,
}

/// All files that have been looked at, by their canonical paths.
pub struct Includes<'c> {
    context: &'c ParseContext,
    headers: HashMap<PathBuf, Header>,
    /// These are the strings in the macros so far. An `include` that names a macro may mean any of them.
    names_in_macros: HashSet<String>,
}

fn marker(cause: &str) -> Option<String> {
    Some(format!("{MARKER}{}", cause.replace(['\n', '\r'], " ")))
}

impl<'c> Includes<'c> {
    pub fn new(context: &'c ParseContext) -> Self {
        let names = context.defines.iter().filter_map(|define| Some(define.split('"').nth(1)?.to_owned()));
        Self { context, headers: HashMap::new(), names_in_macros: names.collect() }
    }

    /// Calls `preprocess` for the file at `location`. Fails with the cause if it includes what is out of bounds.
    pub fn within_limits(
        &mut self,
        (text, lexemes): (&str, &[Token]),
        location: &Path,
        preprocess: impl FnOnce() -> Output,
    ) -> Result<Output, String> {
        // The library's table of stand-ins belongs to the whole process.
        static STAND_INS: Mutex<()> = Mutex::new(());
        let known = self.headers.len();
        let includes = self.read_directives(text, lexemes, location, 0);
        let mut costs = HashMap::new();
        if self.headers.len() > known {
            let mut is_endless = |header: &Header| self.cost_of(&header.includes, &mut costs) > source::MAX_BYTES;
            let endless = self.headers.iter().filter(|(_, header)| is_endless(header));
            for file in Vec::from_iter(endless.map(|(file, _)| file.clone())) {
                let stand_in = marker(&too_much(&self.name_of(&file)));
                self.headers.insert(file, Header { stand_in, ..Header::default() });
            }
            costs.clear();
        }
        if self.cost_of(&includes, &mut costs) > source::MAX_BYTES {
            return Err(too_much(&self.name_of(location)));
        }
        let stand_ins = || self.headers.iter().filter_map(|(file, header)| Some((file, header.stand_in.as_ref()?)));
        let _only = stand_ins().next().map(|_| STAND_INS.lock().unwrap_or_else(PoisonError::into_inner));
        stand_ins().for_each(|(file, text)| overlay::set(file, text));
        let output = preprocess();
        stand_ins().for_each(|(file, _)| overlay::clear(file));
        let refused =
            output.includes.iter().find_map(|edge| output.sources[edge.target_file as usize].strip_prefix(MARKER));
        match refused {
            Some(cause) => Err(cause.to_owned()),
            None if output.diagnostics.iter().any(|diagnostic| diagnostic.message.contains("too deep")) => {
                Err(format!(
                    "includes are nested more than {} levels deep, so a file probably lacks its `ifndef` guard",
                    limits::MAX_INCLUDE_DEPTH
                ))
            }
            None => Ok(output),
        }
    }

    fn name_of(&self, file: &Path) -> String {
        file.strip_prefix(&self.context.root).unwrap_or(file).display().to_string()
    }

    /// Returns the most bytes that following the `includes` can come to. `known` has the cost of each file and depth.
    fn cost_of(&self, includes: &[Include], known: &mut HashMap<(PathBuf, usize), u64>) -> u64 {
        includes.iter().map(|include| self.cost(&include.file, 1, known)).fold(0, u64::saturating_add)
    }

    fn cost(&self, file: &Path, depth: usize, known: &mut HashMap<(PathBuf, usize), u64>) -> u64 {
        let Some(header) = self.headers.get(file).filter(|_| depth < limits::MAX_INCLUDE_DEPTH) else { return 0 };
        if let Some(&cost) = known.get(&(file.to_owned(), depth)) {
            return cost;
        }
        let repeated = header.includes.iter().filter(|include| !include.is_guarded);
        let costs = repeated.map(|include| self.cost(&include.file, depth + 1, known));
        let cost = costs.fold(header.size.max(LEAST_COST), u64::saturating_add);
        *known.entry((file.to_owned(), depth)).or_insert(cost)
    }

    /// Returns what the file at `location` may include, and reads those files in turn.
    fn read_directives(&mut self, text: &str, lexemes: &[Token], location: &Path, depth: usize) -> Vec<Include> {
        // Each open conditional has the macro that it wants undefined, and whether that has been defined since.
        let (mut includes, mut open) = (Vec::new(), Vec::<(Option<&str>, bool)>::new());
        for (at, directive) in lexemes.iter().enumerate().filter(|(_, lexeme)| lexeme.kind == Lexeme::Directive) {
            let line = lexemes[at + 1..].iter().take_while(|lexeme| lexeme.kind != Lexeme::Newline);
            let mut words = line.filter(|lexeme| !lexeme.kind.is_trivia()).map(|lexeme| lexeme.text(text));
            match directive.text(text) {
                "`ifdef" => open.push((None, false)),
                "`ifndef" => open.push((words.next(), false)),
                "`else" | "`elsif" => open.last_mut().into_iter().for_each(|branch| *branch = (None, false)),
                "`endif" => drop(open.pop()),
                "`undefineall" => open.fill((None, false)),
                word @ ("`define" | "`undef") => {
                    let name = words.next();
                    let guards = open.iter_mut().filter(|(wanted, _)| *wanted == name);
                    guards.for_each(|(_, is_defined)| *is_defined = word == "`define");
                    self.names_in_macros.extend(words.filter_map(unquoted).map(str::to_owned));
                }
                "`include" => {
                    let (first, rest) = (words.next().unwrap_or_default(), String::from_iter(words));
                    let inner = rest.trim_start_matches('(').split(['>', ')']).next().unwrap_or_default();
                    let mut names = vec![unquoted(first).or(unquoted(inner)).unwrap_or(inner).to_owned()];
                    names.extend(self.names_in_macros.iter().filter(|_| first.starts_with('`')).cloned());
                    let is_guarded = open.iter().any(|(_, is_defined)| *is_defined);
                    let beside = location.parent().filter(|_| first != "<");
                    let files = Vec::from_iter(names.iter().filter_map(|name| self.find(name, beside, depth)));
                    includes.extend(files.into_iter().map(|file| Include { file, is_guarded }));
                }
                _ => {}
            }
        }
        includes
    }

    /// Returns the file that the library would take for `name`, once it has been looked at.
    fn find(&mut self, name: &str, beside: Option<&Path>, depth: usize) -> Option<PathBuf> {
        let folders = beside.into_iter().chain(self.context.include_dirs.iter().map(PathBuf::as_path));
        let found = folders.map(|folder| folder.join(name)).find(|path| path.exists() && !path.is_dir())?;
        let file = found.canonicalize().ok()?;
        if !self.headers.contains_key(&file) && depth < limits::MAX_INCLUDE_DEPTH {
            self.headers.insert(file.clone(), Header::default());
            let header = self.read(&found, depth);
            self.headers.insert(file.clone(), header);
        }
        Some(file)
    }

    fn read(&mut self, path: &Path, depth: usize) -> Header {
        let refused = |cause: String| Header { stand_in: marker(&cause), ..Header::default() };
        let bytes = match source::read(path) {
            Ok(bytes) => bytes,
            Err(_) if path == Path::new("/dev/null") => Vec::new(),
            Err(error) => return refused(format!("an include fails: {error}")),
        };
        let text = dialects::readable(&bytes);
        let lexemes = sv_lexer::lex(&text);
        if let Some((_, cause)) = limits::exceeded(&text, &lexemes) {
            return refused(format!("in the include {}, {cause}", self.name_of(path)));
        }
        let includes = self.read_directives(&text, &lexemes, path, depth + 1);
        let is_reworded = bytes.iter().zip(text.bytes()).any(|(&old, new)| old.is_ascii() && old != new);
        let stand_in = (is_reworded || Encoding::for_bom(&bytes).is_some()).then_some(text);
        Header { size: bytes.len() as u64, includes, stand_in }
    }
}

fn unquoted(word: &str) -> Option<&str> {
    word.strip_prefix('"')?.strip_suffix('"')
}

fn too_much(name: &str) -> String {
    format!(
        "the includes of {name} go round in a loop, or come to more than {} MB; give each header an `ifndef` guard",
        source::MAX_BYTES >> 20
    )
}
