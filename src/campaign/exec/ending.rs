//! Works out how a step ended, and from its trace what part each of its programs played.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::iter::successors;
use std::path::Path;

use nix::sys::signal::Signal;

use crate::campaign::sandbox::Places;
use crate::mutant::{Exit, Hang, ProgramEnd, Role, StepEnd};
use crate::tools::process::{End, Limits, Process, Program, Trace};
use crate::tools::profiles;

const FILE_TOO_LARGE: i32 = 128 + Signal::SIGXFSZ as i32;

/// Returns the limit that the step ran into, or else how its command ended.
pub fn of_step(end: End, limits: Limits, largest_file: u64) -> StepEnd {
    match end {
        _ if end == End::Exited(FILE_TOO_LARGE) || largest_file >= limits.file_size => {
            StepEnd::Hung(Hang::FileSize(limits.file_size))
        }
        End::Exited(status) => StepEnd::Exited(status),
        End::RanTooLong => StepEnd::Hung(Hang::Time(limits.running)),
        End::PrintedTooMuch => StepEnd::Hung(Hang::OutputSize(limits.output as u64)),
        End::AllocatedTooMuch => StepEnd::Hung(Hang::Memory(limits.memory)),
        End::BuiltTooLong => StepEnd::BuiltTooLong(limits.building),
        End::Starved => StepEnd::Starved,
        End::Cancelled => StepEnd::StoppedEarly,
    }
}

/// Returns the part that `program` plays.
pub fn role_of(program: &Program, places: &Places<'_>) -> Role {
    let may_be_built = [places.root, places.scratch].iter().any(|folder| program.path.starts_with(folder));
    match profiles::role_of(program.name(), &program.arguments) {
        Role::Other if may_be_built && places.is_private(&program.path) && is_compiled_simulation(&program.path) => {
            Role::Simulator
        }
        role => role,
    }
}

/// A compiler leaves a program of the machine's own, or a script whose first line names the simulator.
fn is_compiled_simulation(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(path).map(|file| file.take(256).read_to_end(&mut start));
    let first_line = String::from_utf8_lossy(start.split(|&byte| byte == b'\n').next().unwrap_or_default());
    let interpreter = first_line.strip_prefix("#!").and_then(|line| line.split_whitespace().next()?.rsplit('/').next());
    start.starts_with(b"\x7fELF") || interpreter.is_some_and(|name| profiles::role_of(name, &[]) == Role::Simulator)
}

/// Returns the name and the part of `process`. Behind a wrapper, it is the program that bitmoth knows which counts.
fn part_of<'p>(process: &'p Process, places: &Places<'_>) -> (&'p str, Role) {
    let parts: Vec<_> = process.programs.iter().map(|program| (program.name(), role_of(program, places))).collect();
    let simulator = parts.iter().find(|(_, role)| *role == Role::Simulator);
    let known = simulator.or_else(|| parts.iter().find(|(_, role)| *role != Role::Other));
    known.or(parts.last()).copied().unwrap_or(("a shell", Role::Other))
}

/// Returns how each compiler and simulator in `trace` ended, and each other program that was the first to fail.
pub fn of_programs(trace: &Trace, places: &Places<'_>) -> Vec<ProgramEnd> {
    let processes = &trace.processes;
    let parts: Vec<_> = processes.iter().map(|process| part_of(process, places)).collect();
    let simulators = || processes.iter().zip(&parts).filter(|(_, (_, role))| *role == Role::Simulator);
    let above = |process: &Process| successors(process.parent, |&position| processes[position].parent);
    let start_simulators: HashSet<_> = simulators().flat_map(|(process, _)| above(process)).collect();
    let last_simulation = simulators().map(|(process, _)| process.turn).max().unwrap_or(0);
    let parents: HashSet<_> = processes.iter().filter_map(|process| process.parent).collect();

    let (mut in_turn, mut ends) = (Vec::from_iter(processes.iter().enumerate()), Vec::<ProgramEnd>::new());
    in_turn.sort_by_key(|(_, process)| process.turn);
    for (position, Process { exit, turn, .. }) in in_turn {
        let (name, role) = match parts[position] {
            // The status of a compiler that goes on to simulate may be the test's.
            (name, Role::Compiler | Role::BuildTool) if start_simulators.contains(&position) => (name, Role::Other),
            (name, Role::BuildTool) if *turn < last_simulation => (name, Role::Linter),
            part => part,
        };
        let is_wanted = match role {
            Role::Compiler | Role::Simulator => true,
            _ if matches!(exit, Exit::Outside(_)) => true,
            Role::BuildTool | Role::Linter => exit.is_failure(),
            // A shell or `make` only passes on the failure of what it has started.
            Role::Other => exit.is_failure() && !parents.contains(&position),
        };
        match ends.iter_mut().find(|end| end.name == name && end.role == role && end.exit == *exit) {
            Some(end) => end.count += 1,
            None if is_wanted => ends.push(ProgramEnd { name: name.to_owned(), role, exit: exit.clone(), count: 1 }),
            None => {}
        }
    }
    ends
}
