//! Words what each test is worth, for `bitmoth tests`, the reports and the workbench.

use std::io::{self, Write};

use serde::Serialize;

use crate::campaign::{AssertionWorth, TestWorth, Worth};
use crate::tools::text::{counted, plain};

pub const HEADINGS: [&str; 5] = ["Test", "Kills", "Unique", "Time", ""];
pub const SMOKE_CAVEAT: &str =
    "The set holds for these mutants only. It is for a quick smoke run, and no reason to delete the other tests.";

/// These fields are in the JSON of both `bitmoth tests` and the report.
#[derive(Serialize)]
pub struct JsonWorth<'w> {
    tests: &'w [TestWorth],
    assertions: &'w [AssertionWorth],
    whole_matrix: bool,
    minimal_tests: Option<&'w [String]>,
    minimal_commands: Option<&'w [String]>,
    flaky_tests: Vec<serde_json::Value>,
}

impl<'w> JsonWorth<'w> {
    pub fn of(worth: &'w Worth) -> Self {
        let (smoke_set, none) = (worth.smoke_set.as_ref(), (worth.caught == 0).then_some(&[][..]));
        let flaky = worth.flaky.iter().map(|test| serde_json::json!({"name": test.name, "logs": test.logs}));
        Self {
            tests: &worth.tests,
            assertions: &worth.assertions,
            whole_matrix: worth.is_whole(),
            minimal_tests: smoke_set.map(|set| &set.names[..]).or(none),
            minimal_commands: smoke_set.map(|set| &set.commands[..]).or(none),
            flaky_tests: flaky.collect(),
        }
    }
}

/// Whether a report should have a section on the tests. A single one catches all that is caught.
pub fn is_worth_showing(worth: &Worth) -> bool {
    worth.tests.len() > 1 || !worth.assertions.is_empty() || !worth.flaky.is_empty()
}

fn seconds(seconds: Option<f64>) -> String {
    seconds.map_or("?".to_owned(), |seconds| format!("{seconds:.2} s"))
}

/// Returns the cells of each test's row, and then of each assertion's. A `?` stands for what is not known.
pub fn rows(worth: &Worth) -> impl ExactSizeIterator<Item = [String; 5]> {
    let row = |name: String, (kills, unique): (usize, Option<usize>), time: String, repeats: Option<&String>| {
        let remark = match repeats {
            Some(other) => format!("catches the same as {other}"),
            None if kills == 0 && worth.is_whole() => "catches nothing".to_owned(),
            None => String::new(),
        };
        let kills = format!("{kills}{}", if worth.is_whole() { "" } else { "+" });
        [name, kills, unique.map_or("?".to_owned(), |count| count.to_string()), time, remark]
    };
    let tests = worth.tests.iter().map(|test| {
        row(test.name.clone(), (test.kills, test.unique_kills), seconds(test.seconds), test.repeats.as_ref())
    });
    let assertions = worth
        .assertions
        .iter()
        .map(|own| row(format!("assertion {}", own.name), (own.kills, own.unique_kills), String::new(), None));
    Vec::from_iter(tests.chain(assertions)).into_iter()
}

/// Returns the sentences that go above the table. `remedy` says how to get the whole matrix.
pub fn notes(worth: &Worth, remedy: &str) -> Vec<String> {
    let verb = if worth.tests.len() == 1 { "catches" } else { "catch" };
    let mut notes = vec![format!("{} {verb} {}.", counted(worth.tests.len(), "test"), counted(worth.caught, "mutant"))];
    if worth.is_whole() {
        let idle = worth.tests.iter().filter(|test| test.kills == 0).count();
        let repeating = worth.tests.iter().filter(|test| test.repeats.is_some()).count();
        notes[0] += &format!(" Catching nothing: {idle}. Repeating another: {repeating}.");
    } else {
        let unmet = counted(worth.open + worth.unmet, "mutant");
        notes.push(format!(
            "Not every test has met {unmet}, so there may be more kills, and unique ones are not known; {remedy}."
        ));
    }
    notes.extend(worth.flaky.iter().map(|test| format!("{test}.")));
    notes
}

/// Returns the sentence that introduces the smoke set, if there is one.
pub fn smoke_heading(worth: &Worth) -> Option<String> {
    let set = worth.smoke_set.as_ref()?;
    let whole: Option<f64> = worth.tests.iter().map(|test| test.seconds).sum();
    let time = whole.and(set.seconds).map(|own| format!(", in about {}", seconds(Some(own)))).unwrap_or_default();
    let earlier =
        if set.has_unchecked_cases { " Some are there only since a later case shares their simulation." } else { "" };
    Some(format!(
        "Smoke set: {} of {}, enough for every caught mutant{time}.{earlier}",
        set.names.len(),
        counted(worth.tests.len(), "test")
    ))
}

/// Writes the table, with names cut at their start to `widest` characters, and then the smoke set.
pub fn write_table(worth: &Worth, widest: usize, out: &mut impl Write) -> io::Result<()> {
    let rows = Vec::from_iter([HEADINGS.map(str::to_owned)].into_iter().chain(rows(worth)));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let [names, kills, unique, time] = [width(0).min(widest), width(1), width(2), width(3)];
    for [name, own_kills, own_unique, own_time, remark] in &rows {
        let extra = name.chars().count().saturating_sub(names);
        let name: String =
            if extra > 0 { ['…'].into_iter().chain(name.chars().skip(extra + 1)).collect() } else { name.clone() };
        let line = format!("{name:names$}  {own_kills:>kills$}  {own_unique:>unique$}  {own_time:>time$}  {remark}");
        writeln!(out, "{}", plain(line.trim_end().as_bytes()))?;
    }
    let Some((heading, set)) = smoke_heading(worth).zip(worth.smoke_set.as_ref()) else { return Ok(()) };
    let indented = |lines: &[String]| String::from_iter(lines.iter().map(|line| format!("  {line}\n")));
    let commands = if set.commands.is_empty() { "" } else { "To run it:\n" };
    let text = format!("\n{heading}\n{}{commands}{}{SMOKE_CAVEAT}", indented(&set.names), indented(&set.commands));
    writeln!(out, "{}", plain(text.as_bytes()))
}

pub const COMMAND_LINE_REMEDY: &str = "`bitmoth run --matrix` finds them";

pub fn write_text(worth: &Worth, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}\n", plain(notes(worth, COMMAND_LINE_REMEDY).join("\n").as_bytes()))?;
    write_table(worth, usize::MAX, out)
}
