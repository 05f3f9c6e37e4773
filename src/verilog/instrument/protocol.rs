//! How bitmoth and the code that it adds to a design talk to each other, whatever commands run the simulation.
//!
//! They share one folder. bitmoth writes the [`Instructions`] before a step, and takes the [`Recording`] after it.
//!
//! - `instructions` holds the number of the mutant to run and the limit on clock edges. For each, 0 means none.
//! - `monitor-MODULE` switches a module's monitors on. It holds a [`Sampling`].
//! - `record` gets a line for each report of a probe, a guard, a counter, a monitor or the hook in a test runner; see
//!   [`Recording::add`].
//! - `trace-MODULE-INSTANCE` gets `start` from each simulation, and then `TIME TICK COLUMN BITS` for each change of a
//!   signal. A column is the signal's number, with `.INDEX` for each generate loop around it and for a word of an array.
//!   A tick is an edge of one of the module's clocks or, if it has none, a change of its inputs. The lines
//!   `TIME TICK from` and `TIME TICK until` mark the ends of the window.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::tools::case_hook::{CaseEvent, CaseOrders};
use crate::tools::text;

/// A simulation prints this when it stops itself as hung.
pub const HUNG: &str = "bitmoth: hung";
/// A probe that cannot reach our folder, as in a container, prints this and its number.
pub const PROBE_LINE: &str = "bitmoth probe ";
pub const INSTRUCTIONS: &str = "instructions";
pub const MONITOR: &str = "monitor-";
pub const RECORD: &str = "record";
pub const TRACE: &str = "trace-";

/// Returns `text` as a string literal of Verilog or of C.
pub fn literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

/// Returns the path of the file `name` as a string literal.
pub fn file(folder: &Path, name: &str) -> String {
    literal(&folder.join(name).to_string_lossy())
}

/// Returns statements that add a `line`, given as the arguments of `$fdisplay`, to the record.
///
/// The file is closed at once, since a harness may never run a `final` block, and other instances write to it too.
pub fn report(folder: &Path, handle: &str, line: &str) -> String {
    report_in_parts(folder, handle, &format!("$fdisplay({handle}, {line});"))
}

/// Does the same for a line that these `statements` write to the `handle`.
pub fn report_in_parts(folder: &Path, handle: &str, statements: &str) -> String {
    let record = file(folder, RECORD);
    format!("{handle} = $fopen({record}, \"a\"); if ({handle} != 0) begin {statements} $fclose({handle}); end")
}

/// Which changes a module's monitors write.
#[derive(Debug, Clone, Default)]
pub struct Sampling {
    /// They write every signal within these ticks.
    pub window: Range<u64>,
    /// Within the window, each signal gets at most this many lines.
    pub most_lines: Option<u32>,
    /// They write these signals throughout.
    pub always: BTreeSet<usize>,
    /// The simulation ends with the window.
    pub stops: bool,
}

/// What the simulations of the next step are to do. By default they run the original, and monitors are off.
#[derive(Debug, Clone, Default)]
pub struct Instructions {
    /// The guards choose the mutant with this number.
    pub mutant: Option<u32>,
    /// The simulation stops itself after this many edges of a clock. Without a limit, it reports how many there are.
    pub edge_limit: Option<u64>,
    /// The monitors of these modules are on.
    pub monitors: BTreeMap<usize, Sampling>,
    pub cases: CaseOrders,
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}

impl Instructions {
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        for name in names_in(folder).filter(|name| [MONITOR, TRACE, RECORD].iter().any(|old| name.starts_with(old))) {
            fs::remove_file(folder.join(name))?;
        }
        self.cases.write(folder)?;
        for (module, Sampling { window, most_lines, always, stops }) in &self.monitors {
            let (lines, signals) =
                (most_lines.map_or(-1, i64::from), always.iter().map(|signal| format!("{signal}\n")));
            let (stops, signals) = (u8::from(*stops), String::from_iter(signals));
            let text = format!("{} {} {lines} {stops}\n{signals}-1\n", window.start, window.end);
            fs::write(folder.join(format!("{MONITOR}{module}")), text)?;
        }
        fs::write(folder.join(INSTRUCTIONS), format!("{} {}\n", self.mutant.unwrap_or(0), self.edge_limit.unwrap_or(0)))
    }
}

/// An instance of a module that has a monitor.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance {
    pub module: usize,
    pub path: String,
    /// The values of the module's switches come first, and then those of its parameters.
    pub values: Vec<String>,
}

impl Instance {
    /// Whether `path` is the path of this instance, or of one below it.
    pub fn holds(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

/// The level of an input that is named like a reset, at the first edge of a clock in some instance of a module.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResetAtStart {
    pub module: usize,
    pub clock: String,
    pub is_rising: bool,
    pub reset: String,
    pub is_active: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrokenAssumption {
    /// This is its position in the config.
    pub number: usize,
    pub instance: String,
    /// Each is a port that it reads, as in `push=1`. The value is hexadecimal.
    pub values: Vec<String>,
    pub time: String,
}

/// A sign that a simulation has come to some code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contact {
    /// The module with this number is simulated.
    Module(usize),
    /// The mutant with this number would have made a difference.
    Hit(u32),
}

/// A report whose place among the others matters.
#[derive(Debug, Clone)]
pub enum Moment {
    Contact(Contact),
    Case(CaseEvent),
}

/// What the simulations of one step have reported.
#[derive(Debug, Clone, Default)]
pub struct Recording {
    /// The probes with these numbers have reported that their files are simulated.
    pub simulated_files: BTreeSet<usize>,
    /// These probes have said the same in the step's output.
    pub printed_files: BTreeSet<usize>,
    /// The probes ran in the simulators with these names.
    pub simulators: BTreeSet<String>,
    /// These modules with guards were simulated.
    pub modules: BTreeSet<usize>,
    /// Their guards chose the mutants with these numbers, where 0 is the original.
    chosen: BTreeSet<u32>,
    /// These mutants would have made a difference.
    pub hits: BTreeSet<u32>,
    pub moments: Vec<Moment>,
    /// No clock had more edges than this.
    pub edges: u64,
    pub hung: bool,
    pub instances: BTreeSet<Instance>,
    /// These macros were not what the parser took them for.
    pub macros: BTreeSet<String>,
    pub starts: BTreeSet<ResetAtStart>,
    /// The condition of each of these outputs was true in some cycle.
    pub counted: BTreeSet<String>,
    /// Each instance reports when it first sees an assumption broken.
    pub broken: Vec<BrokenAssumption>,
    /// The file of samples for each module and instance. The next step removes those that are still there.
    pub traces: BTreeMap<(usize, String), PathBuf>,
    /// Some line made no sense, so others may be missing.
    pub damaged: bool,
}

impl Recording {
    /// Reads and removes the record in `folder`.
    pub fn take(folder: &Path) -> Self {
        let (path, mut recording) = (folder.join(RECORD), Self::default());
        if let Ok(text) = fs::read(&path).map(text::owned) {
            let unreadable = text.lines().filter(|line| recording.add(line).is_none()).count();
            recording.damaged = fs::remove_file(&path).is_err() || unreadable > 0 || !text.ends_with('\n');
        }
        recording.traces.extend(names_in(folder).filter_map(|name| {
            let (module, instance) = name.strip_prefix(TRACE)?.split_once('-')?;
            Some(((module.parse().ok()?, instance.to_owned()), folder.join(&name)))
        }));
        recording
    }

    /// Adds the reports that probes have printed in `output`.
    pub fn add_printed(&mut self, output: &str) {
        let numbers = output.split(PROBE_LINE).skip(1).filter_map(|rest| rest.lines().next());
        self.printed_files.extend(numbers.filter_map(|number| number.trim().parse::<usize>().ok()));
    }

    /// Adds one line of the record. Returns `None` if the line makes no sense.
    fn add(&mut self, line: &str) -> Option<()> {
        if let Some(event) = line.strip_prefix("case ") {
            self.moments.push(Moment::Case(serde_json::from_str(event).ok()?));
            return Some(());
        }
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["simulated", file, simulator] => {
                self.simulated_files.insert(file.parse().ok()?);
                self.simulators.insert(simulator.to_owned());
            }
            ["ran", module, number] => {
                let module = module.parse().ok()?;
                self.modules.insert(module);
                self.moments.push(Moment::Contact(Contact::Module(module)));
                self.chosen.insert(number.parse().ok()?);
            }
            ["hit", number] => {
                let number = number.parse().ok()?;
                self.hits.insert(number);
                self.moments.push(Moment::Contact(Contact::Hit(number)));
            }
            ["edges", count] => self.edges = self.edges.max(count.parse().ok()?),
            ["hung"] => self.hung = true,
            ["instance", module, path, ref values @ ..] => {
                let values = values.iter().map(|value| (*value).to_owned()).collect();
                self.instances.insert(Instance { module: module.parse().ok()?, path: path.to_owned(), values });
            }
            ["starts", module, clock, edge, reset, level] => {
                let (module, clock, reset) = (module.parse().ok()?, clock.to_owned(), reset.to_owned());
                self.starts.insert(ResetAtStart {
                    module,
                    clock,
                    is_rising: edge == "1",
                    reset,
                    is_active: level == "1",
                });
            }
            ["counted", output] => _ = self.counted.insert(output.to_owned()),
            ["broken", number, instance, ref rest @ ..] => {
                let (values, time) = rest.split_at(rest.iter().position(|word| *word == "@")?);
                self.broken.push(BrokenAssumption {
                    number: number.parse().ok()?,
                    instance: instance.trim_start_matches("TOP.").to_owned(),
                    values: values.iter().map(|value| (*value).to_owned()).collect(),
                    time: time[1..].join(" ").trim().to_owned(),
                });
            }
            ["macro", name] => _ = self.macros.insert(name.to_owned()),
            _ => return None,
        }
        Some(())
    }

    /// Whether some guards were simulated, and all of them chose this `mutant`, or with `None` the original.
    pub fn ran_only(&self, mutant: Option<u32>) -> bool {
        !self.damaged && self.chosen.iter().eq([&mutant.unwrap_or(0)])
    }
}
