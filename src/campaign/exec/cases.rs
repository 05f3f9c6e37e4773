//! Works out from a step's record which cases ran, how each ended, and which code each came to.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use indexmap::IndexSet;

use crate::campaign::oracle::JunitCases;
use crate::tools::case_hook::{CaseEvent, CaseName, CaseState, Runner};
use crate::tools::profiles::sby::Task;
use crate::verilog::instrument::protocol::{Contact, Moment};

#[derive(Debug, Clone)]
pub struct SeenCase {
    pub name: CaseName,
    pub state: CaseState,
    pub millis: u64,
    pub stimulus: String,
    /// A probe reports once in a simulation, so a case lacks what an earlier one of its simulation has come to.
    pub contacts: BTreeSet<Contact>,
}

#[derive(Debug, Clone, Default)]
pub struct SeenCases {
    /// The cases stand in the order of running. Each name is there once, and none was skipped.
    pub list: Vec<SeenCase>,
    /// This runner has reported the cases. With none, they come from a JUnit file.
    pub runner: Option<Runner>,
    /// These came while no case was running, as in a fixture. Each may concern the case with this number, or any later.
    pub loose_contacts: Vec<(usize, Contact)>,
    /// Some cases ran side by side or twice, so that it is not known which came to what.
    pub is_muddled: bool,
    /// The JUnit files name these cases as failed.
    pub failed_in_results: Vec<String>,
}

#[derive(Default)]
struct Reader {
    cases: SeenCases,
    /// The cases of pytest's running item start at this place in the list. Until one does, the item itself is there.
    item: Option<usize>,
    is_in_test: bool,
}

impl SeenCases {
    pub fn of(moments: Vec<Moment>, junit: Option<&JunitCases>) -> Self {
        let mut reader = Reader::default();
        for moment in moments {
            match moment {
                Moment::Contact(contact) => reader.add_contact(contact),
                Moment::Case(event) if event.state == CaseState::Running => reader.start(event),
                Moment::Case(event) => reader.end(event),
            }
        }
        let mut cases = reader.cases;
        let mut names = HashSet::new();
        for case in std::mem::take(&mut cases.list) {
            if case.state != CaseState::Skipped && names.insert(case.name.clone()) {
                cases.list.push(case);
                continue;
            }
            // The numbers of the later cases move, so what has no case of its own is taken to concern them all.
            cases.loose_contacts.iter_mut().for_each(|(from, _)| *from = 0);
            cases.loose_contacts.extend(case.contacts.iter().map(|contact| (0, *contact)));
            if let Some(first) = cases.list.iter_mut().find(|first| first.name == case.name) {
                (cases.is_muddled, first.millis) = (true, first.millis + case.millis);
                first.state = if first.state == CaseState::Passed { case.state } else { first.state };
            }
        }
        if let Some(junit) = junit {
            cases.failed_in_results.extend(junit.failed.iter().map(|(name, _)| name.clone()));
            let passed = junit.passed.iter().map(|(name, millis)| SeenCase {
                millis: *millis,
                ..SeenCase::new(CaseName { item: None, test: Some(name.clone()) }, CaseState::Passed)
            });
            cases.list.extend(passed.filter(|_| cases.runner.is_none()));
        }
        cases
    }

    /// Adds each property that holds in the formal `tasks` as a case, with its share of the `time` that they took.
    pub fn with_properties(mut self, tasks: &[Task], time: Duration) -> Self {
        let names = tasks
            .iter()
            .filter(|_| self.runner.is_none())
            .flat_map(|task| task.held.iter().flatten().map(|property| task.case_name(property, tasks.len())));
        let names: IndexSet<_> = names.collect();
        let millis = time.as_millis() as u64 / names.len().max(1) as u64;
        let case = |name| SeenCase::new(CaseName { item: None, test: Some(name) }, CaseState::Passed);
        self.list.extend(names.into_iter().map(|name| SeenCase { millis, ..case(name) }));
        self
    }

    /// Returns the cases that have failed, or were still running at the end.
    pub fn unpassed(&self) -> impl Iterator<Item = &CaseName> {
        let is_unpassed = |case: &&SeenCase| matches!(case.state, CaseState::Failed | CaseState::Running);
        self.list.iter().filter(is_unpassed).map(|case| &case.name)
    }
}

impl SeenCase {
    fn new(name: CaseName, state: CaseState) -> Self {
        Self { name, state, millis: 0, stimulus: String::new(), contacts: BTreeSet::new() }
    }
}

impl Reader {
    fn add_contact(&mut self, contact: Contact) {
        let SeenCases { list, loose_contacts, .. } = &mut self.cases;
        match list.last_mut().filter(|_| self.item.is_some() || self.is_in_test) {
            Some(case) => _ = case.contacts.insert(contact),
            None => loose_contacts.push((list.len().saturating_sub(1), contact)),
        }
    }

    fn start(&mut self, CaseEvent { runner, name, .. }: CaseEvent) {
        let (cases, is_item) = (&mut self.cases, name.test.is_none());
        cases.runner.get_or_insert(runner);
        let running_item = self.item.and_then(|at| cases.list[at].name.item.as_ref());
        cases.is_muddled |=
            self.is_in_test || if is_item { self.item.is_some() } else { name.item.as_ref() != running_item };
        if is_item {
            self.item = Some(cases.list.len());
        } else {
            (self.is_in_test, cases.runner) = (true, Some(runner));
            let is_own_item = |case: &&mut SeenCase| case.name.test.is_none() && case.name.item == name.item;
            if let Some(item) = cases.list.iter_mut().rfind(is_own_item) {
                item.name = name;
                return;
            }
        }
        cases.list.push(SeenCase::new(name, CaseState::Running));
    }

    fn end(&mut self, CaseEvent { name, state, millis, stimulus, .. }: CaseEvent) {
        let is_item = name.test.is_none();
        let is_own = |case: &&mut SeenCase| if is_item { case.name.item == name.item } else { case.name == name };
        let mut own: Vec<_> = self.cases.list.iter_mut().filter(is_own).collect();
        if is_item {
            self.item = None;
            // The item's own time, such as that of its build, is shared among its cases.
            let overhead = millis.saturating_sub(own.iter().map(|case| case.millis).sum()) / own.len().max(1) as u64;
            own.iter_mut().for_each(|case| {
                (case.millis, case.stimulus) = (case.millis + overhead, format!("{}{stimulus}", case.stimulus))
            });
        }
        self.is_in_test = false;
        let is_explained = own.iter().any(|case| case.state == CaseState::Failed);
        match own.last_mut() {
            Some(last) if !is_item => (last.state, last.millis, last.stimulus) = (state, millis, stimulus),
            Some(last) if last.name.test.is_none() || state == CaseState::Failed && !is_explained => last.state = state,
            _ => {}
        }
    }
}
