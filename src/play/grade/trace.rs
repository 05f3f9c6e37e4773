//! Records a design's ports in a real simulation, and finds where they differ from the reference's.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;

use super::runner::{ToolRun, ToolRunner};
use crate::mutant::{Wave, Waves};
use crate::play::Task;
use crate::tools::Simulator;
use crate::tools::process::End;
use crate::verilog::sanitise::Sanitised;
use crate::verilog::{Boundary, PortRole};

/// Each line that the probe prints starts with this word.
const SAMPLE: &str = "bitmoth_sample";
const RANDOM_CYCLES: usize = 1500;

/// Returns the items that make a module print its ports whenever one changes. Before the ports stand a bit that says
/// whether the inputs are legal, and a bit for each port that says whether it counts.
fn probe(task: &Task, boundary: &Boundary) -> String {
    let names = Vec::from_iter(boundary.ports.iter().map(|(name, _)| name.as_str()));
    let legal = String::from_iter(task.terms.assume.iter().map(|rule| format!(" && {}", rule.code)));
    let counts =
        Vec::from_iter(names.iter().map(|name| task.terms.compare_when.get(*name).map_or("1'b1", |when| &when.code)));
    let print = format!(
        "$strobe(\"\\n{SAMPLE} %m %0t %b %b{}\", $realtime, bitmoth_legal, bitmoth_counts, {});",
        " %b".repeat(names.len()),
        names.join(", ")
    );
    format!(
        "wire bitmoth_legal = 1'b1{legal}; wire [{}:0] bitmoth_counts = {{{}}}; initial {print} always @({}) {print}",
        names.len().saturating_sub(1),
        counts.join(", "),
        names.join(" or ")
    )
}

/// Returns a testbench that resets the design, and then gives it random legal inputs. It needs no widths, since the
/// simulator cuts each input down to its port.
pub fn random_testbench(task: &Task) -> Option<Sanitised> {
    let boundary @ Boundary { ports, .. } = task.boundary()?;
    let clock_count = ports.iter().filter(|(_, role)| *role == PortRole::Clock).count();
    let [mut declarations, mut draws, mut rises, mut falls] = <[String; 4]>::default();
    let mut connections = Vec::new();
    for (at, (name, role)) in ports.iter().enumerate().filter(|(_, (_, role))| *role != PortRole::Output) {
        connections.push(format!(".{name}(in{at})"));
        let _ = writeln!(declarations, "reg {}in{at};", if *role == PortRole::Data { "[1023:0] " } else { "" });
        let _ = match role {
            PortRole::Clock => {
                let _ = write!(falls, "in{at} = 0; ");
                write!(rises, "roll; in{at} = cycle < 2 || {clock_count} == 1 || dice[1:0] != 0; ")
            }
            PortRole::Reset(level) => {
                writeln!(draws, "roll; in{at} = (cycle < 2 || dice[7:0] == 0) == {};", u8::from(*level))
            }
            // For a while an input changes seldom or often. Some of its values are small, or all ones.
            _ => writeln!(
                draws,
                "roll; if (cycle == 0 || tries > 0 || !slow[{}] || dice[2:0] == 0) begin if (dice[5:3] == 0) in{at} = $signed(dice[8:6]); \
                 else repeat (cycle == 0 ? 32 : 2) begin roll; in{at} = {{in{at}, dice}}; end end",
                at % 32
            ),
        };
    }
    let text = format!(
        "module bitmoth_random;\n{declarations}{} dut ({});\n\
         reg [31:0] dice = 1, slow; integer cycle, tries;\n\
         task roll; begin dice = dice ^ dice << 13; dice = dice ^ dice >> 17; dice = dice ^ dice << 5; end endtask\n\
         initial begin {falls}\n\
         for (cycle = 0; cycle < {RANDOM_CYCLES}; cycle = cycle + 1) begin\n\
         if (cycle % 48 == 0) slow = dice;\n\
         for (tries = 0; tries == 0 || dut.bitmoth_legal === 0; tries = tries + 1) begin\n\
         if (tries == 1000) $finish;\n{draws} #10; end\n\
         {rises} #10; {falls} #10; end\n$finish; end\nendmodule\n",
        boundary.instantiation(),
        connections.join(", ")
    );
    Sanitised::of(&text).ok()
}

struct Sample<'s> {
    time: u64,
    /// Each port has a `1` here if it counts.
    counts: &'s str,
    is_legal: bool,
    values: Vec<&'s str>,
}

/// Returns the samples of the first instance that has printed any, with one for each time.
fn samples(run: &ToolRun, port_count: usize) -> Vec<Sample<'_>> {
    let (mut found, mut first) = (Vec::<Sample<'_>>::new(), None);
    for line in run.simulation_output().split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        let words = Vec::from_iter(line.split_whitespace());
        let Some(split) = words.len().checked_sub(port_count) else { continue };
        let ([SAMPLE, instance, time, .., legal, counts], values) = words.split_at(split) else { continue };
        let Ok(time) = time.replace(|letter: char| !letter.is_ascii_digit(), "").parse() else { continue };
        if first.get_or_insert(*instance) == instance && counts.len() == port_count {
            found.pop_if(|last| last.time == time);
            found.push(Sample { time, counts, is_legal: *legal != "0", values: values.to_vec() });
        }
    }
    found
}

pub enum Traced {
    /// The reference cannot be traced with this testbench.
    Impossible,
    /// The reference can be traced, and the design cannot.
    DesignFails,
    /// The original is the reference, with `x` where it leaves an output free. The mark is at the first difference.
    /// The waves end early if the design has stopped the simulation, hung, or flooded its output.
    Waves { waves: Waves, ends_early: bool },
}

/// Whether `actual` has every bit that is known in `expected`.
pub fn fits(expected: &str, actual: &str) -> bool {
    let mut pairs = expected.bytes().rev().zip(actual.bytes().rev().chain(std::iter::repeat(b'x')));
    pairs.all(|(expected, actual)| expected == actual || !matches!(expected, b'0' | b'1'))
}

fn compare(
    task: &Task,
    ports: &[(String, PortRole)],
    [expected, actual]: [Vec<Sample<'_>>; 2],
    end: u64,
    ends_early: bool,
) -> Traced {
    let times = BTreeSet::from_iter(expected.iter().chain(&actual).map(|sample| sample.time));
    let times = Vec::from_iter(times.into_iter().filter(|&time| time <= end));
    let [expected, actual] = [&expected, &actual].map(|samples| {
        Vec::from_iter(
            times.iter().map(|&time| &samples[samples.partition_point(|sample| sample.time <= time).max(1) - 1]),
        )
    });
    let inputs = |column: usize| {
        (0..ports.len())
            .filter(|&at| ports[at].1 != PortRole::Output)
            .map(|at| expected[column].values[at])
            .collect::<Vec<_>>()
    };
    let is_out_of_reset = |sample: &&Sample<'_>| {
        let is_idle = |(value, (_, role)): (&&str, &(String, PortRole))| !matches!(role, PortRole::Reset(level) if *value != if *level { "0" } else { "1" });
        sample.values.iter().zip(ports).all(is_idle)
    };
    let first = expected.iter().position(is_out_of_reset).unwrap_or(0);
    // An output may lag behind its cause, so it counts only just before the inputs change again.
    let is_settled = |column: usize| column + 1 == times.len() || inputs(column) != inputs(column + 1);
    let counts = Vec::from_iter(
        (0..times.len()).map(|column| column >= first && expected[column].is_legal && is_settled(column)),
    );
    let (mut signals, mut mark) = (Vec::new(), None);
    for (at, (name, role)) in ports.iter().enumerate() {
        let shown = |sample: &&Sample<'_>| match sample.counts.as_bytes()[at] {
            b'1' => sample.values[at].to_owned(),
            _ => "x".repeat(sample.values[at].len()),
        };
        let original = Vec::from_iter(expected.iter().map(shown));
        let own = Vec::from_iter(actual.iter().map(|sample| sample.values[at].to_owned()));
        let differs = (0..times.len())
            .find(|&column| *role == PortRole::Output && counts[column] && !fits(&original[column], &own[column]));
        mark = mark.into_iter().chain(differs).min();
        let (original, mutant) = if differs.is_some() { (original, own) } else { (own, Vec::new()) };
        signals.push(Wave { name: name.clone(), original, mutant });
    }
    Traced::Waves { waves: Waves::at_times(&task.top, times, signals, mark.unwrap_or(0)), ends_early }
}

impl ToolRunner {
    /// Runs `testbench` on the reference and on `design`, and compares their ports.
    pub async fn trace(
        &self,
        task: &Task,
        simulator: Simulator,
        design: &Sanitised,
        testbench: &Sanitised,
    ) -> Result<Traced> {
        let Some(boundary) = task.boundary() else { return Ok(Traced::Impossible) };
        let probed = |code: &Sanitised| code.with_items(&task.top, &probe(task, boundary));
        let Some(reference) = probed(&task.reference) else { return Ok(Traced::Impossible) };
        let Some(design) = probed(design) else { return Ok(Traced::DesignFails) };
        let run = |code| self.simulate_in(simulator, task, code, testbench, 4 * task.timeout(), &|_| {});
        let (expected, actual) = tokio::try_join!(run(&reference), run(&design))?;
        let ended = |run: &ToolRun| run.simulation.as_ref().map(|simulation| simulation.end);
        let both = [&*expected, &*actual].map(|run| samples(run, boundary.ports.len()));
        let [Some(expected_end), actual_end] = [&both[0], &both[1]].map(|samples| samples.last().map(|last| last.time))
        else {
            return Ok(Traced::Impossible);
        };
        let Some(actual_end) = actual_end else { return Ok(Traced::DesignFails) };
        let ends_early = match ended(&actual) {
            Some(End::Exited(0)) => false,
            // A design with delays has some more changes to print than the reference.
            Some(End::PrintedTooMuch) => actual_end < expected_end / 4,
            other => other != ended(&expected),
        };
        Ok(compare(task, &boundary.ports, both, expected_end.min(actual_end), ends_early))
    }
}
