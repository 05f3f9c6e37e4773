//! Reads from Boogie's messages which assertions of a procedure it could not prove.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::BoogieInput;
use crate::boogie::{AssertionKind, Place, Unproved};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorList {
    pub unproved: Vec<Unproved>,
    /// No limit has kept Boogie from finding more, so the procedure's other assertions hold.
    pub is_complete: bool,
}

/// Returns the errors among the `messages` that Boogie printed about one procedure of `input`.
pub fn read(messages: &[&str], input: &BoogieInput) -> Vec<Unproved> {
    static MESSAGE: LazyLock<Regex> = crate::pattern!(r"^(\S.*?)\((\d+),(\d+)\): (Error|Related location)(.*)");
    let mut errors = Vec::<Unproved>::new();
    // This says that the last error has yet to name its clause.
    let mut awaits_clause = false;
    for found in messages.iter().filter_map(|line| MESSAGE.captures(line)) {
        let number = |group: usize| found[group].parse().unwrap_or(0);
        let place = place(input, &found[1], number(2), number(3));
        if &found[4] == "Error" {
            let kind = kind(&found[5]);
            awaits_clause = matches!(kind, AssertionKind::Precondition | AssertionKind::Postcondition);
            let call = (kind == AssertionKind::Precondition).then(|| place.clone());
            errors.push(Unproved { kind, condition: place, call });
        } else if let Some(last) = errors.last_mut().filter(|_| std::mem::take(&mut awaits_clause)) {
            last.condition = place;
        }
    }
    errors
}

fn kind(message: &str) -> AssertionKind {
    let kinds = [
        ("precondition", AssertionKind::Precondition),
        ("postcondition", AssertionKind::Postcondition),
        ("on entry", AssertionKind::InvariantOnEntry),
        ("maintained", AssertionKind::InvariantMaintained),
    ];
    kinds.into_iter().find(|(words, _)| message.contains(words)).map_or(AssertionKind::Assertion, |(_, kind)| kind)
}

/// Boogie counts columns in bytes, and takes a lone carriage return for the end of a line too.
fn place(input: &BoogieInput, file: &str, line: u32, column: u32) -> Place {
    let mut start = 0;
    for (path, text) in &input.files {
        if path == file {
            let ends = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
            let line_start = ends.take((line as usize).saturating_sub(1)).last().map_or(0, |end| end + 1);
            return Place::Own(((start + line_start) as u32).saturating_add(column.saturating_sub(1)));
        }
        start += text.len() + 1;
    }
    Place::Other { file: file.to_owned(), line, column }
}
