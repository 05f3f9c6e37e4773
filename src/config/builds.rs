//! Joins what the config says of the design's sources with what the baseline has seen its compilers get.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{Config, TestFlow, normalise};
use crate::tools::profiles;
use crate::verilog::ParseContext;
use crate::verilog::filelist::SimulatorArguments;

/// One run of a compiler in the baseline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// The name of the test in which it ran, if that has one.
    pub test: Option<String>,
    pub compiler: String,
    /// The paths start at the design root, unless they lie outside it.
    #[serde(flatten)]
    pub arguments: SimulatorArguments,
}

impl Build {
    fn is_formal(&self) -> bool {
        self.compiler == profiles::sby::TOOL.program
    }

    /// Returns the macro that the compiler defines by itself.
    fn own_macro(&self) -> Option<&'static str> {
        Some(profiles::of_front_end(&self.compiler)?.simulator?.own_macro)
    }
}

/// One way in which the tests compile the design.
pub struct Variant {
    pub context: ParseContext,
    /// The files stand in the compiler's order.
    pub files: Vec<String>,
    /// These of the targets are compiled in this way.
    pub targets: Vec<String>,
}

impl Config {
    /// Returns the defines that the config or any build has.
    pub fn defines(&self) -> Vec<String> {
        self.defines_of(&self.builds)
    }

    /// A define that the config has and no build does is taken to hold for all: the user may know more than was seen.
    fn defines_of(&self, builds: &[Build]) -> Vec<String> {
        let is_in = |builds: &[Build], define: &String| {
            builds.iter().any(|build| build.arguments.defines.contains(define) || build.own_macro() == Some(define))
        };
        let declared = self.arguments.defines.iter().filter(|&name| is_in(builds, name) || !is_in(&self.builds, name));
        let seen = builds.iter().flat_map(|build| &build.arguments.defines);
        declared.chain(seen).cloned().collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Returns the absolute paths of the include folders that the config or any build has.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        self.include_dirs_of(&self.builds).into_iter().collect()
    }

    fn include_dirs_of(&self, builds: &[Build]) -> IndexSet<PathBuf> {
        let seen = builds.iter().flat_map(|build| &build.arguments.include_dirs).map(|name| self.root.join(name));
        seen.filter(|folder| folder.is_dir()).chain(self.arguments.include_dirs.iter().cloned()).collect()
    }

    /// Returns the parser's macros and include folders. The latter are the simulator's, followed by likely guesses.
    pub fn parser_context(&self) -> ParseContext {
        // Guards and monitors are for simulations, whose macros may be other than those of a proof.
        let simulated = Vec::from_iter(self.builds.iter().filter(|build| !build.is_formal()).cloned());
        self.context_of(if simulated.is_empty() { &self.builds } else { &simulated })
    }

    fn context_of(&self, builds: &[Build]) -> ParseContext {
        let mut include_dirs = self.include_dirs_of(builds);
        let beside_targets = self.targets.iter().filter_map(|target| Some(self.root.join(target).parent()?.to_owned()));
        include_dirs.extend([self.root.join(&self.run_dir), self.root.clone()].into_iter().chain(beside_targets));
        let own_macro = match self.flow {
            TestFlow::Simulator { simulator, .. } => Some(simulator.own_macro),
            TestFlow::Commands { .. } => {
                let first = builds.first().and_then(Build::own_macro);
                first.filter(|_| builds.iter().all(|build| build.own_macro() == first))
            }
        };
        let defines = self.defines_of(builds).into_iter().chain(own_macro.map(str::to_owned)).collect();
        ParseContext { root: self.root.clone(), defines, include_dirs: include_dirs.into_iter().collect() }
    }

    /// Returns the sources that the simulator is known to get, in its order where that is known, testbenches last.
    pub fn compile_order(&self) -> Vec<String> {
        self.order_of(&self.builds)
    }

    fn order_of(&self, builds: &[Build]) -> Vec<String> {
        let seen = builds.iter().flat_map(|build| &build.arguments.files).map(|name| self.root.join(name));
        let listed = seen.chain(self.arguments.files.iter().cloned()).filter(|file| file.is_file());
        let listed = listed.map(|file| self.name_or_path(&normalise(&file)));
        let ordered: IndexSet<String> = listed.chain(self.targets.iter().chain(&self.testbenches).cloned()).collect();
        ordered.into_iter().collect()
    }

    /// Returns a variant for each set of macros and include folders that some build has. There is at least one.
    pub fn variants(&self) -> Vec<Variant> {
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        for build in &self.builds {
            let key = (build.own_macro(), &build.arguments.defines, &build.arguments.include_dirs);
            groups.entry(key).or_default().push(build.clone());
        }
        let is_named = |builds: &[Build], target: &str| {
            builds.iter().map(|build| &build.arguments).any(|SimulatorArguments { files, libraries, .. }| {
                let target = Path::new(target);
                files.iter().any(|file| file == target)
                    || libraries.iter().any(|folder| target.parent() == Some(folder))
            })
        };
        let variant = |builds: &[Build]| {
            // A target that no build names is included, or copied elsewhere first, and so may be in any of them.
            let targets = self.targets.iter().filter(|name| is_named(builds, name) || !is_named(&self.builds, name));
            Variant {
                context: self.context_of(builds),
                files: self.order_of(builds),
                targets: targets.cloned().collect(),
            }
        };
        if groups.is_empty() { vec![variant(&[])] } else { groups.values().map(|builds| variant(builds)).collect() }
    }
}
