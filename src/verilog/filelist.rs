//! Reads simulator arguments, from a `.f` file or a command line: sources, defines and include folders.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::encoding;
use crate::error::bad_input;
use crate::store::source;
use crate::tools::profiles::PROFILES;

const MAX_LIST_DEPTH: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SimulatorArguments {
    pub files: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    /// Each is `NAME=VALUE`, and overrides a parameter of the top module.
    pub parameters: Vec<String>,
    /// The folders in which a module is looked up by its name.
    pub libraries: Vec<PathBuf>,
    /// The `.f` files that were read.
    pub lists: Vec<PathBuf>,
}

impl SimulatorArguments {
    /// Reads the list at `path`. A relative name in it starts at `folder`, or else at the list's own folder.
    pub fn read_list(&mut self, path: &Path, folder: &Path) -> Result<()> {
        self.read_nested(path, folder, 0)
    }

    /// Fails if one of the `files` does not exist.
    pub fn require_files(&self) -> Result<()> {
        match self.files.iter().find(|file| !file.is_file()) {
            Some(file) => Err(bad_input!("a file list names {}, which is not there; {}", file.display(), remedy(file))),
            None => Ok(()),
        }
    }

    /// Reads the `words` that a compiler was given in `folder`. A list that is no longer there is passed over.
    pub fn read_arguments(&mut self, words: Vec<String>, folder: &Path) {
        let _ = self.read_words(words, folder, folder, 0);
    }

    /// Reads the arguments that shell commands spell out for each Verilog compiler.
    pub fn read_commands(&mut self, text: &str, folder: &Path) {
        static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
            let names: Vec<_> = PROFILES.iter().flat_map(|profile| profile.front_ends).copied().collect();
            crate::pattern::compile(&format!(r"(?m)(?:^|[\s/;&(])(?:{})\s([^;&|\n]*)", names.join("|")))
        });
        for command in COMPILER.captures_iter(&text.replace("\\\n", " ")) {
            self.read_arguments(shlex::split(&command[1]).unwrap_or_default(), folder);
        }
    }

    fn read_nested(&mut self, path: &Path, folder: &Path, depth: usize) -> Result<()> {
        static COMMENT: LazyLock<Regex> = crate::pattern!(r"(?m)(?:^|\s)(?://|#).*$|(?s:(?:^|\s)/\*.*?\*/)");
        if depth > MAX_LIST_DEPTH {
            return Err(bad_input!("{}: the file list includes itself; remove that line", path.display()));
        }
        if let Err(error) = path.metadata() {
            return Err(bad_input!("cannot read the file list {}: {error}; {}", path.display(), remedy(path)));
        }
        let text = encoding::decode(source::read(path)?).replace('\r', "\n");
        self.lists.push(path.to_owned());
        let text = COMMENT.replace_all(&text, "");
        let own = path.parent().unwrap_or(folder);
        let words = text.lines().map(|line| expand_variables(line.trim())).flat_map(|line| {
            let is_one_name = !line.is_empty() && (folder.join(&line).is_file() || own.join(&line).is_file());
            if is_one_name {
                vec![line]
            } else {
                line.split_whitespace().map(|word| word.trim_matches('"').to_owned()).collect()
            }
        });
        self.read_words(words.collect(), folder, own, depth)
    }

    /// Reads a list of arguments. A relative name starts at `folder` if it exists there, and otherwise at `fallback`.
    fn read_words(&mut self, words: Vec<String>, folder: &Path, fallback: &Path, depth: usize) -> Result<()> {
        let resolve =
            |name: &str| Some(folder.join(name)).filter(|path| path.exists()).unwrap_or_else(|| fallback.join(name));
        let mut words = words.into_iter().peekable();
        let mut result = Ok(());
        while let Some(word) = words.next() {
            // To Icarus, `-i` is a flag that takes no value.
            let is_followed_by_folder = words.peek().is_some_and(|next| resolve(next).is_dir());
            let mut value = |attached: &str| {
                if attached.is_empty() { words.next().unwrap_or_default() } else { attached.to_owned() }
            };
            let plus_separated =
                |rest: &str| rest.split('+').filter(|part| !part.is_empty()).map(str::to_owned).collect::<Vec<_>>();
            if let Some(rest) = word.strip_prefix("+define+") {
                self.defines.extend(plus_separated(rest));
            } else if let Some(rest) = word.strip_prefix("+incdir+") {
                self.include_dirs.extend(plus_separated(rest).iter().map(|name| resolve(name)));
            } else if matches!(word.as_str(), "-define" | "--define" | "-d") {
                self.defines.push(value(""));
            } else if matches!(word.as_str(), "-incdir" | "--include" | "-i") && is_followed_by_folder {
                self.include_dirs.push(resolve(&value("")));
            } else if let Some(rest) = ["-P", "-G", "-pvalue+"].iter().find_map(|flag| word.strip_prefix(flag)) {
                self.parameters.extend(Some(value(rest)).filter(|assignment| assignment.contains('=')));
            } else if let Some(rest) = word.strip_prefix("-D") {
                self.defines.push(value(rest));
            } else if let Some(rest) = word.strip_prefix("-I") {
                self.include_dirs.push(resolve(&value(rest)));
            } else if matches!(word.as_str(), "-f" | "-F" | "-c") {
                let list = resolve(&value(""));
                let start = if word == "-F" { list.parent().unwrap_or(folder) } else { folder };
                result = result.and(self.read_nested(&list, start, depth + 1));
                if depth > 0 && result.is_err() {
                    break;
                }
            } else if word == "-y" {
                self.libraries.push(resolve(&value("")));
            } else if word == "-CFLAGS" {
                value("");
            } else if super::is_source(&word) {
                self.files.push(resolve(&word));
            }
        }
        result
    }
}

static VARIABLE: LazyLock<Regex> = crate::pattern!(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))");

/// Returns advice for the user about a `path` that does not exist.
fn remedy(path: &Path) -> String {
    match VARIABLE.captures(&path.to_string_lossy()) {
        Some(found) => format!("set the variable {}", found.extract::<1>().1[0]),
        None => "correct its name".to_owned(),
    }
}

/// Replaces `$NAME`, `${NAME}` and `$(NAME)` where the variable is set.
fn expand_variables(line: &str) -> String {
    let value = |found: &Captures<'_>| std::env::var(found.extract::<1>().1[0]).unwrap_or_else(|_| found[0].to_owned());
    VARIABLE.replace_all(line, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_files_defines_and_folders() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        std::fs::create_dir(at("ip")).unwrap();
        std::fs::write(
            at("top.f"),
            "\u{feff}// sources\r\n+define+A+B=2\r\n+incdir+inc\r\n-F ip/ip.f\r\ntop.sv # last\r\n",
        )
        .unwrap();
        std::fs::write(at("ip/ip.f"), "// none.v\r/* none.v */\rmy core.v\r").unwrap();
        std::fs::write(at("ip/my core.v"), "").unwrap();
        let mut arguments = SimulatorArguments::default();
        arguments.read_list(&at("top.f"), folder.path()).unwrap();
        assert_eq!(arguments.files, [at("ip/my core.v"), at("top.sv")]);
        assert_eq!(arguments.defines, ["A", "B=2"]);
        assert_eq!(arguments.include_dirs, [at("inc")]);
    }

    #[test]
    fn a_list_that_includes_itself_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.f"), "-f a.f\n-f a.f\n").unwrap();
        let error = SimulatorArguments::default().read_list(&folder.path().join("a.f"), folder.path()).unwrap_err();
        assert!(error.to_string().contains("includes itself"), "{error}");
    }

    #[test]
    fn each_simulator_s_spelling_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let mut arguments = SimulatorArguments::default();
        let words = "-define A --define B=1 -d C -incdir . -i . -i a.v -Ptb.W=4 -GN=2 -pvalue+tb.D=3";
        arguments.read_arguments(words.split(' ').map(str::to_owned).collect(), folder.path());
        assert_eq!(arguments.defines, ["A", "B=1", "C"]);
        assert_eq!((arguments.include_dirs.len(), arguments.files.len()), (2, 1));
        assert_eq!(arguments.parameters, ["tb.W=4", "N=2", "tb.D=3"]);
    }

    #[test]
    fn only_a_simulator_s_own_flags_are_taken_from_commands() {
        let mut arguments = SimulatorArguments::default();
        arguments.read_commands(
            "gcc -DC_ONLY x.c\n/usr/bin/iverilog -D FAST -Iinc \\\n  -DW=8 a.v && vvp a.out -DNO\n",
            Path::new("/p"),
        );
        assert_eq!(arguments.defines, ["FAST", "W=8"]);
        assert_eq!(arguments.include_dirs, [PathBuf::from("/p/inc")]);
    }
}
