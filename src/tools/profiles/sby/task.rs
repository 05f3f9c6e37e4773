//! What a task of SymbiYosys reports, in its log and in its JUnit file.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::settings::{Mode, TaskSettings};
use crate::mutant::Property;
use crate::tools::profiles::Message;
use crate::tools::profiles::yosys::file_and_line;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TaskStatus {
    Pass,
    Fail,
    /// No run of the task's depth fails, but the induction does.
    InductionFailed,
    /// An engine has given up.
    Unknown,
    Timeout,
    /// No run satisfies the assumptions.
    Contradiction,
    /// Yosys has refused the design with this line.
    Refused(String),
    /// Something else has gone wrong, of which this line tells.
    Broken(String),
}

/// One task that has come to an end.
#[derive(Debug, Clone)]
pub struct Task {
    pub name: String,
    pub status: TaskStatus,
    /// The task's `expect` allows the status.
    pub is_expected: bool,
    /// The rest is known only if the task's folder was still there at the end of the step.
    pub folder: Option<PathBuf>,
    pub settings: Option<TaskSettings>,
    /// These properties hold. It is `None` if the task does not report on each.
    pub held: Option<Vec<Property>>,
    /// The first of these assertions or covers is the first to have failed, in the `failing_step` if that is known.
    pub failed: Vec<Property>,
    pub failing_step: Option<u32>,
    /// This file in the task's folder has the run in which the first assertion fails.
    pub counterexample: Option<PathBuf>,
    /// The engine would have noticed assumptions that contradict each other.
    pub checks_assumptions: bool,
}

/// Returns each line that SymbiYosys has logged in `text`, as its task's folder and its message.
fn messages(text: &str) -> impl Iterator<Item = (&str, &str)> {
    static LINE: LazyLock<Regex> = crate::pattern!(r"(?m)^SBY +\d+:\d\d:\d\d \[(.+?)\] (.*)$");
    LINE.captures_iter(text).map(|found| found.extract()).map(|(_, [folder, message])| (folder, message))
}

/// Whether `text` ends while Yosys is still reading the design for some task.
pub fn is_elaborating(text: &str) -> bool {
    let count = |start: &str| messages(text).filter(|(_, message)| message.starts_with(start)).count();
    count("base: starting process") > count("base: finished")
}

/// Returns each file or folder that a task's `log` says was copied, and its copy.
pub fn copies(log: &str) -> impl Iterator<Item = (&Path, &Path)> {
    let paths = messages(log).filter_map(|(_, message)| message.strip_prefix("Copy '")?.strip_suffix("'."));
    paths.filter_map(|paths| paths.split_once("' to '")).map(|(from, to)| (Path::new(from), Path::new(to)))
}

/// Returns the command with which a task's `log` says that it started Yosys.
pub fn yosys_in(log: &str) -> Option<&str> {
    messages(log).find_map(|(_, message)| {
        message.strip_prefix("base: starting process ")?.split_once("/src; ")?.1.split(" -ql ").next()
    })
}

/// Returns the property with this `id` at a `location` such as `fifo.sv:7.15-7.37`.
fn property(id: &str, location: &str, is_cover: bool) -> Property {
    let (file, line) = file_and_line(location).unwrap_or_default();
    let has_label = !id.contains("_witness_") && !id.contains('$');
    Property { is_cover, label: (has_label || line == 0).then(|| id.to_owned()), file: file.to_owned(), line }
}

fn in_order(mut properties: Vec<Property>) -> Vec<Property> {
    properties.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
    properties
}

/// Says why a task that has logged these `messages` has ended in an error.
fn cause_of_error(messages: &[&str]) -> TaskStatus {
    if messages.iter().any(|message| message.ends_with("Status: PREUNSAT")) {
        return TaskStatus::Contradiction;
    }
    let stage = messages.iter().find_map(|message| message.strip_suffix(": task failed. ERROR."));
    let of_stage = || messages.iter().filter_map(|message| message.strip_prefix(stage?)?.strip_prefix(": "));
    let is_model = stage.is_some_and(|stage| !stage.starts_with("engine_"));
    match of_stage().find(|line| line.contains("ERROR: ") || line.contains(" error: ")) {
        Some(line) if is_model && !Message::MachineFault.is_in(line) => TaskStatus::Refused(line.to_owned()),
        _ => {
            static TELLING: LazyLock<Regex> = crate::pattern!(r"(?i)not found|unexpected|error");
            let line = messages.iter().find(|message| TELLING.is_match(message));
            TaskStatus::Broken(line.copied().unwrap_or_default().to_owned())
        }
    }
}

impl Task {
    /// Returns the tasks whose ends `text` has logged.
    pub fn all_in_log(text: &str) -> Vec<Self> {
        let (mut running, mut tasks) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
        for (folder, message) in messages(text) {
            running.entry(folder).or_default().push(message);
            if let Some(end) = message.strip_prefix("DONE (") {
                tasks.push(Self::of(folder, end, &running.swap_remove(folder).unwrap_or_default()));
            }
        }
        tasks
    }

    /// The `end` is as in `FAIL, rc=2)`.
    fn of(folder: &str, end: &str, messages: &[&str]) -> Self {
        static FAILURE: LazyLock<Regex> =
            crate::pattern!(r"^ +(failed assertion )?[^ .]+\.(\S+) at (\S+)(?: (?:in )?steps? (\d+).*)?$");
        let status = match end.split(',').next() {
            Some("PASS") => TaskStatus::Pass,
            Some("FAIL") => TaskStatus::Fail,
            Some("UNKNOWN") if messages.iter().any(|line| line.ends_with("returned pass for basecase")) => {
                TaskStatus::InductionFailed
            }
            Some("UNKNOWN") => TaskStatus::Unknown,
            Some("TIMEOUT") => TaskStatus::Timeout,
            _ => cause_of_error(messages),
        };
        let (mut failed, mut failing_step, mut counterexample, mut heading) = (Vec::new(), None, None, "");
        let summary = messages.iter().filter_map(|message| message.strip_prefix("summary: "));
        for line in summary.filter(|_| status == TaskStatus::Fail) {
            heading = if line.starts_with(' ') { heading } else { line };
            let Some(found) = FAILURE.captures(line).filter(|_| !heading.contains("[induction]")) else { continue };
            let is_cover = found.get(1).is_none();
            if failed.is_empty() && !is_cover {
                failing_step = found.get(4).and_then(|step| step.as_str().parse().ok());
                counterexample = heading.rfind("engine_").map(|start| heading[start..].into());
            }
            let is_failure = !is_cover || heading.starts_with("unreached");
            failed.extend(is_failure.then(|| property(&found[2], &found[3], is_cover)));
        }
        Self {
            name: folder.rsplit('/').next().unwrap_or(folder).to_owned(),
            status,
            is_expected: end.ends_with("rc=0)"),
            folder: None,
            settings: None,
            held: None,
            failed,
            failing_step,
            counterexample,
            checks_assumptions: messages.iter().any(|message| message.contains("Checking assumptions in step")),
        }
    }

    /// Reads the JUnit file in a task's folder, which has its log too. Returns `None` for any other file.
    pub fn from_junit(xml: &str) -> Option<Self> {
        let document = roxmltree::Document::parse(xml).ok()?;
        let with_tag = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
        with_tag("property").find(|node| node.attribute("name") == Some("expect"))?;
        let mut task = Self::all_in_log(with_tag("system-out").next()?.text()?).pop()?;
        let (mut held, mut failed) = (Vec::new(), Vec::new());
        for case in with_tag("testcase") {
            let Some(kind @ ("ASSERT" | "COVER" | "LIVE")) = case.attribute("type") else { continue };
            let own = property(case.attribute("id")?, case.attribute("location")?, kind == "COVER");
            // An induction starts in states that no run may reach, so what fails there has not failed.
            let is_of_induction = case.attribute("tracefile").is_some_and(|file| file.contains("_induct"));
            match case.first_element_child().map(|child| child.tag_name().name()) {
                None => held.push(own),
                Some("failure") if task.status == TaskStatus::Fail && !is_of_induction => failed.push(own),
                Some(_) => {}
            }
        }
        let is_same = |one: &Property, other: &Property| (&one.file, one.line) == (&other.file, other.line);
        // The log has the order, but leaves some out, and writes a label with the path of its instance.
        failed.sort_by_key(|own| task.failed.iter().position(|other| is_same(own, other)).unwrap_or(usize::MAX));
        task.failed.retain(|own| !failed.iter().any(|other| is_same(own, other)));
        task.failed.splice(..0, failed);
        let is_precise = with_tag("testcase").any(|case| case.attribute("name") == Some("build execution"));
        Some(Self { held: is_precise.then(|| in_order(held)), ..task })
    }

    /// Some engines report only on the task as a whole. If it has passed, this takes the properties that hold from the
    /// list of its `cells`.
    pub fn take_properties_from(&mut self, cells: &str) -> Option<()> {
        let (design, is_cover) = (serde_json::from_str::<Value>(cells).ok()?, self.settings?.mode == Mode::Cover);
        let (mut held, all) = (Vec::new(), |list: &'_ Value| list.as_array().cloned().unwrap_or_default());
        for sort in design["modules"].as_array()?.iter().flat_map(|module| all(&module["cell_sorts"])) {
            for cell in all(&sort["cells"]) {
                let kind = cell["parameters"]["FLAVOR"].as_str().or(sort["type"].as_str()?.strip_prefix('$'));
                if matches!((kind, is_cover), (Some("cover"), true) | (Some("assert" | "live"), false)) {
                    held.push(property(cell["name"].as_str()?, cell["attributes"]["src"].as_str()?, is_cover));
                }
            }
        }
        held.retain(|_| self.settings.is_some_and(|settings| settings.mode != Mode::Preparation));
        self.held = Some(in_order(held));
        Some(())
    }

    /// Returns the name by which a `property` of this task is a test, in a step that runs this many tasks.
    pub fn case_name(&self, property: &Property, task_count: usize) -> String {
        if task_count > 1 { format!("{}/{}", self.name, property.name()) } else { property.name() }
    }
}
