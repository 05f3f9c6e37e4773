//! The Boogie tab in a pseudo-terminal.

use super::{SMALL, with_program};
use crate::support::Project;
use crate::terminal::Terminal;

const IDLE: &str = "watching for saves";

#[test]
fn an_operator_is_applied_at_the_cursor_and_a_save_verifies_again() {
    let project = with_program(SMALL);
    let mut terminal = Terminal::bitmoth(&project, &["open", "p.bpl", "--no-run"]);
    terminal.shows("100 to go; s starts").press("#\x150\r").shows("changed 0/0");
    terminal.press(":8\ra").shows("Apply at line 8").shows("L8 (paper: L6)").press("jjjj\r");
    terminal.shows("+   if (!(x > 5))").shows("✓ same: 1 verified, as in the original").shows("1 verified, 0 errors");
    terminal.press("A").shows("Apply at line 8").press("j\r").shows("✓ 3 L8,S5");

    project.edit("p.bpl", "r > x", "r >");
    terminal.shows("p.bpl:6:14: syntax error").shows("L8,S5");
    project.edit("p.bpl", "r >", "r < x");
    terminal.shows("original 1 failed").shows(IDLE).press("q").ends_with(0);
    assert_eq!(project.processes(), [""; 0]);
}

#[test]
fn the_example_is_opened_from_another_tab_and_a_finding_is_shrunk() {
    let project = Project::empty();
    let mut terminal = Terminal::bitmoth(&project, &["open", "--no-run"]);
    terminal.shows("has no bitmoth config").press("2").shows("Which Boogie program?").press("\r").shows("100 to go");
    terminal.press("#\x152\r").shows("2 to go").press("w\x15S1=2 G1\r").shows("S1=2 S5=0").press("s").shows(IDLE);
    // Two rewrites by hand, of which only the swap matters.
    terminal.press(":16\ra").shows("Apply at line 16").press("G\r").shows("✓ same").shows("add `assert true`, line 16");
    terminal.press(":7\rA").shows("Apply at line 7").press("\r").shows("With which?").press("j\r");
    terminal.shows("✗ changed: Outbid: verified → failed, for the postcondition at line 14");
    terminal.shows("(2 rewrites; x shrinks it)").shows(IDLE).press("x");
    terminal.shows("with 1 rewrite").shows("(shrunk to 1 rewrite)").shows("$ boogie /trace");
    terminal.press("1").shows("has no bitmoth config").press("q").ends_with(0);
}
