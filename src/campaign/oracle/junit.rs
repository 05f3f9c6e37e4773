//! Reads the test cases of a JUnit file, such as cocotb's `results.xml`.

use indexmap::IndexMap;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JunitCases {
    /// Each case that passed has its time in milliseconds.
    pub passed: IndexMap<String, u64>,
    /// Each failed case has its name and its message.
    pub failed: Vec<(String, String)>,
}

impl JunitCases {
    /// Adds the cases in `xml`, and says whether it was a JUnit file.
    pub fn add(&mut self, xml: &str) -> bool {
        let Ok(document) = roxmltree::Document::parse(xml) else { return false };
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let parts: Vec<_> = case.attribute("classname").into_iter().chain(case.attribute("name")).collect();
            let name = parts.join(".");
            let child = |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
            if let Some(failure) = child(&["failure", "error"]) {
                let message = failure.attribute("error_msg").or(failure.attribute("message")).unwrap_or_default();
                self.failed.push((name, message.lines().next().unwrap_or_default().to_owned()));
            } else if child(&["skipped"]).is_none() {
                let seconds = case.attribute("time").and_then(|time| time.parse::<f64>().ok()).unwrap_or(0.0);
                *self.passed.entry(name).or_default() += (1000.0 * seconds) as u64;
            }
        }
        document.root_element().tag_name().name().starts_with("testsuite")
    }
}
