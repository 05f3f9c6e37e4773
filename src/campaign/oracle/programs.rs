//! Compares how the programs of a step ended with how the baseline's did. That shows who can have printed a line.

use crate::mutant::{Exit, ProgramEnd, Role};
use crate::tools::profiles;

#[derive(Clone, Copy)]
pub struct Programs<'e> {
    pub run: &'e [ProgramEnd],
    pub baseline: &'e [ProgramEnd],
}

fn count(programs: &[ProgramEnd], is_wanted: impl Fn(&ProgramEnd) -> bool) -> usize {
    programs.iter().filter(|program| is_wanted(program)).map(|program| program.count).sum()
}

fn is_simulator(program: &ProgramEnd) -> bool {
    program.role == Role::Simulator
}

impl<'e> Programs<'e> {
    /// Whether both runs were watched, and the design is compiled or simulated by a program that bitmoth knows.
    pub fn are_known(self) -> bool {
        let is_known = |program: &ProgramEnd| matches!(program.role, Role::Compiler | Role::Simulator);
        !self.run.is_empty() && self.baseline.iter().any(is_known)
    }

    /// Finds a program that `is_wanted` accepts more often than it does in the baseline.
    fn more_often(self, is_wanted: impl Fn(&ProgramEnd) -> bool) -> Option<&'e ProgramEnd> {
        self.run.iter().filter(|program| is_wanted(program)).find(|program| {
            let is_alike = |other: &ProgramEnd| other.name == program.name && is_wanted(other);
            count(self.run, is_alike) > count(self.baseline, is_alike)
        })
    }

    pub fn newly_failed(self, role: Role) -> Option<&'e ProgramEnd> {
        self.more_often(|program| program.role == role && program.exit.is_failure())
    }

    pub fn signalled_from_outside(self) -> Option<&'e ProgramEnd> {
        self.more_often(|program| matches!(program.exit, Exit::Outside(_)))
    }

    /// Whether the command has stopped a simulator that the baseline lets finish.
    pub fn has_own_timeout(self) -> bool {
        self.more_often(|program| is_simulator(program) && matches!(program.exit, Exit::Stopped(_))).is_some()
    }

    /// Finds the program that refused the design. A linter or the like has done so only if it cost a simulation.
    pub fn failed_build(self) -> Option<&'e ProgramEnd> {
        let lacks_simulation = count(self.run, is_simulator) < count(self.baseline, is_simulator).max(1);
        self.newly_failed(Role::Compiler).or(self.newly_failed(Role::BuildTool).filter(|_| lacks_simulation))
    }

    /// Whether a simulation ran and no other program has failed, so that a new complaint comes from the testbench.
    pub fn only_simulators_complain(self) -> bool {
        self.run.iter().any(is_simulator)
            && self.more_often(|other| !is_simulator(other) && other.exit.is_failure()).is_none()
    }

    /// Whether a simulation ran, and none needed a licence.
    pub fn needed_no_licence(self) -> bool {
        let mut simulators = self.run.iter().filter(|program| is_simulator(program)).peekable();
        simulators.peek().is_some() && simulators.all(|simulator| !profiles::needs_licence(&simulator.name))
    }

    /// Whether a simulator chose this exit `status`, which then does not mean what it does in the shell.
    pub fn simulator_exited_with(self, status: i32) -> bool {
        self.run.iter().any(|program| is_simulator(program) && program.exit == Exit::Status(status))
    }
}
