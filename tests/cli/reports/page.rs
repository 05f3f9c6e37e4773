//! The HTML report in a real browser.

use serde_json::json;

use super::browser::Browser;
use super::{FILE, NASTY, campaign};
use crate::support::{CHECK, Project};

fn open(project: &Project) -> Browser {
    project.bitmoth(&["report", "--format", "html", "--output", "../report.html"]).exits(0);
    Browser::open(&project.outside.path().join("report.html"))
}

#[test]
#[ignore = "needs a browser: make test-more"]
fn a_reviewer_goes_from_the_rate_to_a_survivor_and_a_waiver() {
    let mut browser = open(&campaign());
    assert_eq!(browser.texts("#rate b"), ["50.0%"]);
    assert_eq!(browser.texts(".rates button"), [FILE, NASTY, "FAULT"]);
    assert_eq!(browser.texts("#count"), ["1 of 6"]);
    assert_eq!([browser.texts(".removed .changed"), browser.texts(".added .changed")], [["=="], ["!="]]);
    browser.waits_for("#detail dd", "not_detected (add a check)");
    browser.waits_for("#detail .waves", "same");
    browser.waits_for("#source .current .comment", NASTY);
    let colour = |selector| format!("getComputedStyle(document.querySelector('{selector}')).color");
    assert_ne!(browser.evaluate(&colour("#source .keyword")), browser.evaluate(&colour("#source .text")));

    browser.click("#clear");
    assert_eq!(browser.texts("#list .badge").len(), 6);
    browser.click("#source .mark.killed");
    browser.waits_for("#detail dd", NASTY);
    browser.click("#causes button");
    assert_eq!(browser.texts("#list .badge"), ["survived"]);
    browser.click(".rates button[value=FAULT]");
    assert_eq!(browser.texts("#count"), ["5 of 6"]);
    browser.click("input[name=text]");
    browser.type_keys("No Seat");
    assert_eq!(browser.texts("#list .badge"), ["error"]);
    browser.type_keys("s");
    assert_eq!(browser.texts("#detail"), ["No mutant matches the filters."]);
    browser.click("#waivers a");
    browser.waits_for("#detail .badge", "waived");
    browser.waits_for("#detail dd", NASTY);

    browser.waits_for("#measured dd", "Icarus Verilog version");
    assert_eq!((browser.texts("img").len(), browser.requests.len()), (0, 1), "{:?}", browser.requests);
}

#[test]
#[ignore = "needs a browser: make test-more"]
fn a_large_campaign_is_drawn_a_part_at_a_time() {
    let project = Project::adder(CHECK, json!({}));
    let lines: String = (0..5000).map(|at| format!("  assign y[{at}] = a + b > {at};\n")).collect();
    project.write("rtl/adder.v", &format!("module wide (input [15:0] a, b, output [4999:0] y);\n{lines}endmodule\n"));
    project.shell("rm mutations.json; bitmoth mutate").exits(0);
    let mut browser = open(&project);
    let total: usize = browser.texts("#count")[0].split(' ').next().unwrap().parse().unwrap();
    assert!(total > 30_000, "{total}");
    assert!(browser.evaluate("document.querySelectorAll('*').length").as_u64().unwrap() < 10_000);

    browser.click("#next");
    browser.waits_for("#page", "page 2 of");
    browser.type_keys("N");
    browser.waits_for("#page", "page 1 of");
    browser.click("input[name=text]");
    browser.type_keys("adder.v:4322");
    browser.waits_for("#source .current", "assign y[4320]");
    let top = |selector| format!("document.querySelector('{selector}').getBoundingClientRect().top");
    let inside = format!("({} - {}) / document.querySelector('#source').clientHeight", top(".current"), top("#source"));
    assert!((0.3..0.7).contains(&browser.evaluate(&inside).as_f64().unwrap()));
    browser.evaluate("document.querySelector('#source').scrollTop = 1e9");
    browser.waits_for("#source", "endmodule");
}
