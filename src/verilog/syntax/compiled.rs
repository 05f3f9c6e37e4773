//! All that one run of a compiler has read, so that the parser can be given the very same.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Parser;
use crate::mutant::{Digest, Mutant, Source};
use crate::verilog::{Design, ParseContext, Place, with_deep_stack};

#[derive(Debug, Clone)]
pub struct CompiledFile {
    /// The compiler found it at this absolute path.
    pub location: PathBuf,
    /// A copy of a file of the project has that file's name.
    pub source: Arc<Source>,
    /// The compiler's arguments name it. Any other file was included, or found in a library.
    pub is_listed: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Compiled {
    /// The listed files stand in the compiler's order.
    pub files: Vec<CompiledFile>,
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    /// For each run that read the same code, this has the `NAME=VALUE` that it gave the top module's parameters.
    /// It is empty if no compiler was watched.
    pub parameters: Vec<Vec<String>>,
    /// This says why the `files` may not be what the compiler read.
    pub doubt: Option<String>,
}

/// Returns the place under `folder` that stands for the absolute `path`.
fn mirrored(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path.strip_prefix("/").unwrap_or(path))
}

impl Compiled {
    /// Two runs with the same digest have read the same code.
    pub fn digest(&self) -> Digest {
        let start = Digest::of(self.defines.join("\n")).and(self.doubt.as_deref().unwrap_or_default());
        self.files
            .iter()
            .fold(start, |digest, file| digest.and(file.source.file_name()).and_digest(file.source.digest()))
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.source.path() == name)
    }

    /// Returns the first line that has this `word`.
    pub fn first_mention(&self, word: &str) -> Option<Place> {
        self.files.iter().find_map(|CompiledFile { source, .. }| {
            let offset = memchr::memmem::find(source.bytes(), word.as_bytes())?;
            Some(Place { file: source.path().into(), line: source.line_of(offset as u32) })
        })
    }

    /// Returns the names of two different files that an `include` could mean, if `design` includes one of them.
    /// Simulators differ on which they take.
    pub fn ambiguous_header(&self, design: &Design) -> Option<(&str, &str)> {
        let included: HashSet<_> =
            design.trees.iter().flat_map(|tree| &tree.headers).map(|path| path.file_name()).collect();
        let mut seen = HashMap::new();
        self.files.iter().filter(|file| included.contains(&file.location.file_name())).find_map(|file| {
            let other: &Source = seen.insert(file.location.file_name(), &*file.source)?;
            (other.bytes() != file.source.bytes()).then(|| (other.path(), file.source.path()))
        })
    }

    /// Parses the files, with the `mutant` applied. They are laid out in a folder of their own, so that an `include`
    /// finds nothing that the compiler did not read.
    pub fn parse(&self, mutant: Option<&Mutant>) -> io::Result<Design> {
        let scratch = crate::tools::scratch()?;
        let root = scratch.path().canonicalize()?;
        let include_dirs: Vec<_> = self.include_dirs.iter().map(|folder| mirrored(&root, folder)).collect();
        include_dirs.iter().try_for_each(std::fs::create_dir_all)?;
        let mut files = Vec::new();
        for CompiledFile { location, source, is_listed } in &self.files {
            let mutated = mutant.filter(|mutant| mutant.source.path() == source.path());
            let source =
                mutated.map_or(Arc::clone(source), |mutant| Arc::new(Source::new(source.path(), mutant.apply())));
            let path = mirrored(&root, location);
            std::fs::create_dir_all(path.parent().unwrap_or(&root))?;
            std::fs::write(&path, source.bytes())?;
            files.push((path.canonicalize()?, source, *is_listed));
        }
        let context = ParseContext { root: root.clone(), defines: self.defines.clone(), include_dirs };
        let mut design = with_deep_stack(|| {
            let (mut parser, mut included) = (Parser::new(&context), HashSet::new());
            let mut design = Design { trees: Vec::new(), problems: Vec::new() };
            for (path, source, is_listed) in &files {
                let has_module = || memchr::memmem::find(source.bytes(), b"endmodule").is_some();
                if *is_listed || !included.contains(path) && has_module() {
                    let tree = parser.parse(source, path, &mut design.problems);
                    included
                        .extend(tree.iter().flat_map(|tree| &tree.headers).filter_map(|path| path.canonicalize().ok()));
                    design.trees.extend(tree);
                }
            }
            design
        });

        let mut names = HashMap::new();
        let mut name_of = |found: &str| {
            let name = names.entry(found.to_owned()).or_insert_with(|| {
                let real = root.join(found).canonicalize().unwrap_or_default();
                Arc::<str>::from(
                    files.iter().find(|(path, ..)| *path == real).map_or(found, |(_, source, _)| source.path()),
                )
            });
            Arc::clone(name)
        };
        for (_, place) in design.trees.iter_mut().flat_map(|tree| &mut tree.included_lines) {
            place.file = name_of(&place.file);
        }
        design.problems.iter_mut().for_each(|problem| problem.file = name_of(&problem.file).to_string());
        Ok(design)
    }
}
