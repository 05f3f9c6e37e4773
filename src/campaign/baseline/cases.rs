//! Takes a test's cases from a run that has passed, and finds them again in one that has not.

use std::time::SystemTime;

use crate::campaign::exec::StepRecord;
use crate::campaign::inputs::{Case, TestFacts};
use crate::campaign::project::ListedTest;
use crate::tools::case_hook::CaseName;

/// Returns the facts of a test, from a `run` of it that has passed.
pub fn facts_of(listed: &ListedTest, number: usize, run: &StepRecord) -> TestFacts {
    let cases = run.cases.list.iter().map(|case| Case { name: case.name.clone(), millis: case.millis });
    TestFacts {
        key: listed.key,
        name: listed.name.clone(),
        needs: Vec::new(),
        number,
        seen_at: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64),
        millis: run.elapsed.as_millis() as u64,
        cases: cases.collect(),
        runner: run.cases.runner,
    }
}

/// Returns the numbers of the cases among `facts` that did not pass in `run`.
pub fn failed_cases(facts: &TestFacts, run: &StepRecord) -> Vec<usize> {
    let number_where =
        |is_wanted: &dyn Fn(&CaseName) -> bool| facts.cases.iter().position(|case| is_wanted(&case.name));
    // An item of pytest may fail before the first of its simulator's cases has started.
    let of_item = |name: &CaseName| number_where(&|known| known.item.is_some() && known.item == name.item);
    let reported =
        run.cases.unpassed().filter_map(|name| number_where(&|known| known == name).or_else(|| of_item(name)));
    // When a simulation dies, cocotb fails its remaining cases without starting them.
    let listed = run.cases.failed_in_results.iter().filter(|_| !facts.has_several_items());
    let listed = listed.filter_map(|name| number_where(&|known| known.test.as_ref() == Some(name)));
    let (tasks, count) = (&run.evidence.parsed.tasks, run.evidence.parsed.tasks.len());
    // A step may end before its later tasks, and its properties are named as in the baseline all the same.
    let names = tasks
        .iter()
        .flat_map(|task| task.failed.iter().flat_map(move |own| [count, 2].map(|count| task.case_name(own, count))));
    let properties = names.filter_map(|name| number_where(&|known| known.test.as_ref() == Some(&name)));
    let mut numbers: Vec<_> = reported.chain(listed).chain(properties).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}
