//! Reads and changes `.sby` files.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The assertions are checked for some steps from the start.
    Bounded,
    /// The assertions are proved for all time.
    Unbounded,
    Cover,
    /// The task only builds the model.
    Preparation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TaskSettings {
    pub mode: Mode,
    pub depth: u32,
    /// A file of constraints may speak of any signal.
    pub has_constraint_file: bool,
}

/// Returns the lines of a `.sby` file, each with the section that it is in. A heading is in its own section.
pub fn sections(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().scan("", |section, line| {
        let heading = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        *section = heading.unwrap_or(section);
        Some((*section, line))
    })
}

impl TaskSettings {
    /// Reads a task's [`SETTINGS_FILE`].
    pub fn of(text: &str) -> Self {
        const DEFAULT_DEPTH: u32 = 20;
        let option = |name: &str| {
            let options = sections(text).filter(|(section, _)| *section == "options");
            options.filter_map(|(_, line)| Some(line.trim().strip_prefix(name)?.trim())).last()
        };
        let mode = match option("mode ") {
            Some("bmc") => Mode::Bounded,
            Some("cover") => Mode::Cover,
            Some("prep") => Mode::Preparation,
            _ => Mode::Unbounded,
        };
        let depth = option("depth ").and_then(|depth| depth.parse().ok()).unwrap_or(DEFAULT_DEPTH);
        Self { mode, depth, has_constraint_file: text.contains("smtc") }
    }
}

/// Returns a `.sby` file whose engines go on after an assertion has failed, as far as they can.
pub fn keeping_going(text: &str) -> String {
    static ENGINE: LazyLock<Regex> = crate::pattern!(r"\b(smtbmc)\b|\b(abc)( +pdr)\b");
    let line = |(section, line): (&str, &str)| match section {
        "engines" if !line.contains("--keep-going") => format!("{}\n", ENGINE.replace(line, "$1$2 --keep-going$3")),
        _ => format!("{line}\n"),
    };
    sections(text).map(line).collect()
}
