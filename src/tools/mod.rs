//! Other programs: how to start them, what to tell them, and how to read what they print.

pub mod boogie;
pub mod compile_cache;
pub mod desktop;
pub mod home;
pub mod process;
pub mod profiles;
mod programs;
pub mod slurm;
pub mod text;

pub use process::leftovers::scratch;
pub use profiles::verilator::Harness;
pub use programs::{TOOLS, Tool};
use serde::{Deserialize, Serialize};

/// A simulator that bitmoth can write the commands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Simulator {
    Icarus,
    Verilator,
}

/// What a tool is asked to read. Paths are relative to the folder that it runs in.
#[derive(Debug, Clone, Default)]
pub struct Compilation {
    pub files: Vec<String>,
    pub include_dirs: Vec<String>,
    pub defines: Vec<String>,
    pub top: Option<String>,
    /// What the files that a build makes are named after, where several builds share a folder.
    pub product: Option<String>,
    /// The sources use SystemVerilog's keywords as names.
    pub needs_2005: bool,
}

impl Simulator {
    /// The shell commands that build and that run `compilation`.
    pub fn commands(self, compilation: &Compilation) -> (String, String) {
        match self {
            Self::Icarus => crate::tools::profiles::icarus::commands(compilation),
            Self::Verilator => crate::tools::profiles::verilator::commands(compilation),
        }
    }

    /// The command that elaborates `compilation` with the usual warnings, and builds nothing.
    pub fn elaboration(self, compilation: &Compilation) -> String {
        match self {
            Self::Icarus => crate::tools::profiles::icarus::elaboration(compilation),
            Self::Verilator => crate::tools::profiles::verilator::elaboration(compilation),
        }
    }

    /// The command that writes `compilation` to `output` with its includes and macros resolved, and its comments kept.
    pub fn preprocessing(self, compilation: &Compilation, output: &std::path::Path) -> String {
        let fixed = match self {
            Self::Icarus => "iverilog -g2012 -E -o /dev/stdout",
            Self::Verilator => "verilator -E -P --pp-comments",
        };
        format!("{} > {}", command(fixed, compilation.words()), quote(&output.to_string_lossy()))
    }

    pub fn tool(self) -> &'static Tool {
        match self {
            Self::Icarus => &programs::ICARUS,
            Self::Verilator => &programs::VERILATOR,
        }
    }

    /// The macro that it defines by itself.
    pub fn own_macro(self) -> &'static str {
        match self {
            Self::Icarus => "__ICARUS__",
            Self::Verilator => "VERILATOR",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Icarus => "icarus",
            Self::Verilator => "verilator",
        }
    }

    /// The simulators that a command or a log mentions.
    pub fn mentioned_in(text: &str) -> Vec<Self> {
        let words = [
            (Self::Icarus, ["iverilog", "vvp", "icarus", "Icarus"]),
            (Self::Verilator, ["verilator", "Verilator", "obj_dir", "Verilog $finish"]),
        ];
        words
            .into_iter()
            .filter(|(_, words)| words.iter().any(|word| text.contains(word)))
            .map(|(simulator, _)| simulator)
            .collect()
    }
}

/// A tool that examines a design without simulating it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Inspector {
    Lint,
    Synthesis,
}

impl Inspector {
    pub fn command(self, compilation: &Compilation) -> String {
        match self {
            Self::Lint => crate::tools::profiles::verilator::lint_command(compilation),
            Self::Synthesis => crate::tools::profiles::yosys::command(compilation),
        }
    }

    /// The lines of the tool's `output` that say something about the design.
    pub fn findings(self, output: &str) -> Vec<String> {
        match self {
            Self::Lint => crate::tools::profiles::verilator::findings(output),
            Self::Synthesis => crate::tools::profiles::yosys::findings(output),
        }
    }

    pub fn tool(self) -> &'static Tool {
        match self {
            Self::Lint => &programs::VERILATOR,
            Self::Synthesis => &programs::YOSYS,
        }
    }
}

impl Compilation {
    fn product(&self, suffix: &str) -> String {
        quote(&format!("{}{suffix}", self.product.as_deref().unwrap_or("bitmoth")))
    }

    /// The `-D` and `-I` flags and the files, which Icarus and Verilator take alike.
    fn words(&self) -> impl Iterator<Item = String> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        let folders = self.include_dirs.iter().map(|folder| format!("-I{folder}"));
        // A name must not be read as a flag.
        let files =
            self.files.iter().map(|file| if file.starts_with(['-', '+']) { format!("./{file}") } else { file.clone() });
        defines.chain(folders).chain(files)
    }
}

/// `word` as one word of a shell command.
pub fn quote(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "+-./:=@_,".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A shell command that starts with `fixed` and goes on with `words`, quoted.
fn command(fixed: &str, words: impl IntoIterator<Item = String>) -> String {
    words.into_iter().fold(fixed.to_owned(), |command, word| command + " " + &quote(&word))
}
