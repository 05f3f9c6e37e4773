//! Each recipe of `docs/recipes.md`: `prep` writes the config that the page shows, and it judges rightly.

use serde_json::Value;

use crate::support::{ADDER, CHECK, ICARUS, Project, testbench};

/// An adder whose only code that counts needs a define and an included file.
const CONFIGURED: &str = "\
`include \"width.inc\"
module adder (input [`TOP:0] a, b, output [`TOP:0] sum, output same);
`ifdef FAST
  assign sum = a + b;
`else
  assign sum = a * b;
`endif
  assign same = a == b;
endmodule
";

const COCOTB_TEST: &str = "\
import cocotb
from cocotb.triggers import Timer

@cocotb.test()
async def adds(dut):
    dut.a.value, dut.b.value = 3, 2
    await Timer(1, 'step')
    assert dut.sum.value == 5
";

fn with(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(name, content)| project.write(name, content));
    project
}

fn configured(files: &[(&str, &str)]) -> Project {
    let common =
        [("rtl/adder.v", CONFIGURED), ("include/width.inc", "`define TOP 3\n"), ("tb/tb.sv", &testbench(CHECK))];
    with(&[&common, files].concat())
}

/// `prep` must write the first config under `heading`.
#[track_caller]
fn follows(project: &Project, heading: &str) {
    let (_, section) = include_str!("../../docs/recipes.md").split_once(&format!("# {heading}\n")).unwrap();
    let shown = section.split_once("```json\n").unwrap().1.split_once("```").unwrap().0;
    let ran = project.bitmoth(&["prep", "--yes"]).exits(0);
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let mut written = parsed(&project.read("config.json"));
    written.as_object_mut().unwrap().remove("format");
    assert_eq!(written, parsed(shown), "{}", ran.err);
    judges_rightly(project);
}

/// The tests check the sum alone. A mutant of the inactive branch would be one survivor more.
#[track_caller]
fn judges_rightly(project: &Project) {
    project.bitmoth(&["mutate", "--type", "arithmetic,relational"]).exits(0);
    project.judges_rightly().says("2 mutants: 1 killed, 0 timeout, 1 survived");
}

#[test]
fn a_makefile_that_hides_its_commands() {
    let project = configured(&[
        ("sim/Makefile", "test:\n\t@iverilog -g2012 -o tb.vvp -f files.f\n\t@vvp -n tb.vvp\n"),
        ("sim/files.f", "+define+FAST\n+incdir+../include\n../rtl/adder.v\n../tb/tb.sv\n"),
        ("synth.f", "+define+SYNTHESIS\nrtl/adder.v\n"),
    ]);
    follows(&project, "A Makefile or a script");
}

#[test]
fn a_cmake_project_whose_testbench_only_prints_its_failures() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(adder NONE)\nenable_testing()\nadd_subdirectory(tb)\n";
    let tests = "add_custom_target(bench ALL COMMAND iverilog -g2012 -o tb.vvp \
                 ${CMAKE_SOURCE_DIR}/tb/tb.sv ${CMAKE_SOURCE_DIR}/rtl/adder.v)\nadd_test(NAME sum COMMAND vvp -n tb.vvp)\n";
    let bench = testbench(CHECK);
    let project =
        with(&[("rtl/adder.v", ADDER), ("tb/tb.sv", &bench), ("CMakeLists.txt", lists), ("tb/CMakeLists.txt", tests)]);
    project.shell("cmake -S . -B build && cmake --build build").exits(0);
    follows(&project, "CMake and CTest");
}

#[test]
fn a_lint_warning_does_not_stop_cmake_s_verilate() {
    // `verilate` runs Verilator while CMake configures, so the test need not wait for its C++.
    let lists = format!(
        "cmake_minimum_required(VERSION 3.20)\nproject(adder CXX)\nenable_testing()\nfind_package(verilator REQUIRED)\n\
         add_library(model EXCLUDE_FROM_ALL)\nverilate(model SOURCES rtl/adder.v)\n\
         add_test(NAME sum COMMAND sh -c \"{ICARUS}\" WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})\n"
    );
    let too_wide = ADDER.replace("a + b", "a + b + 7'd0");
    let project = with(&[("rtl/adder.v", &too_wide), ("tb.sv", &testbench(CHECK)), ("CMakeLists.txt", &lists)]);
    project.shell("verilator_bin --lint-only rtl/adder.v").exits(1).says("%Warning-WIDTH");
    project.bitmoth(&["prep", "--yes"]).exits(0);
    assert!(project.read("config.json").contains("-DVERILATOR_BIN=$(command -v verilator) && cmake --build"));
}

#[test]
fn a_verilator_harness() {
    let main = r#"#include "Vadder.h"
#include "check.h"
int main() { Vadder dut; dut.a = 3; dut.b = 2; dut.eval(); return check(dut.sum == 5); }
"#;
    let check = "#include <cstdio>\nint check(bool holds) { puts(holds ? \"PASS\" : \"FAIL\"); return !holds; }\n";
    let project = with(&[
        ("rtl/adder.v", ADDER),
        ("tb/main.cpp", main),
        ("tb/check.h", "int check(bool holds);\n"),
        ("tb/check.cpp", check),
        ("tools/other.cpp", "int main() { return 1; }\n"),
    ]);
    follows(&project, "A Verilator C++ harness");
}

#[test]
fn cocotb_makefiles_in_folders_of_their_own() {
    let makefile = "VERILOG_SOURCES = $(PWD)/../../rtl/adder.v\nCOCOTB_TOPLEVEL = adder\nCOCOTB_TEST_MODULES = test_adder\n\
                    include $(shell cocotb-config --makefiles)/Makefile.sim\n";
    let project = with(&[
        ("rtl/adder.v", ADDER),
        ("tb/smoke/Makefile", makefile),
        ("tb/smoke/test_adder.py", &COCOTB_TEST.replace("== 5", "!= 0")),
        ("tb/sum/Makefile", makefile),
        ("tb/sum/test_adder.py", COCOTB_TEST),
    ]);
    follows(&project, "cocotb");
}

#[test]
fn cocotb_s_runner() {
    let runner = "
from cocotb_tools.runner import get_runner

def test_adder():
    runner = get_runner('icarus')
    runner.build(sources=['rtl/adder.v'], hdl_toplevel='adder')
    runner.test(hdl_toplevel='adder', test_module='test_adder')
";
    let project = with(&[("rtl/adder.v", ADDER), ("tests/test_adder.py", &format!("{COCOTB_TEST}{runner}"))]);
    follows(&project, "cocotb's Python runner");
}

#[test]
fn a_fusesoc_core_after_the_user_s_own_run() {
    let core = "CAPI=2:
name: example:lib:adder:1.0
filesets:
  rtl:
    file_type: systemVerilogSource
    files: [{include/width.vh: {is_include_file: true}}, rtl/adder.v]
  tb: {file_type: systemVerilogSource, files: [tb/tb.sv]}
parameters:
  FAST: {datatype: bool, paramtype: vlogdefine}
targets:
  default: &default
    filesets: [rtl]
    toplevel: adder
    parameters: [FAST=true]
  lint: {<<: *default, default_tool: verilator}
  sim:
    <<: *default
    default_tool: icarus
    filesets_append: [tb]
    toplevel: tb
    tools: {icarus: {iverilog_options: [-g2012]}}
";
    let project = configured(&[("adder.core", core)]);
    project.edit("rtl/adder.v", "width.inc", "width.vh");
    project
        .shell("mv include/width.{inc,vh} && fusesoc --cores-root . run --target sim example:lib:adder")
        .says("PASS");
    follows(&project, "FuseSoC");
}

fn listed() -> Project {
    configured(&[
        ("sim.f", "// The whole simulation\n+define+${SPEED}\n-F $DESIGN/rtl/rtl.f\ntb/tb.sv\n"),
        ("rtl/rtl.f", "+incdir+../include\nadder.v\n"),
        ("model/fortran.f", "      PROGRAM MODEL\n      END\n"),
    ])
}

#[test]
fn nested_file_lists_with_variables() {
    let mut project = listed();
    project.bitmoth(&["prep", "--yes"]).says("sim.f is not used").says("set the variable DESIGN");
    project.shell("rm -f config.json").exits(0);
    project.variables.extend(
        [("DESIGN", project.root.to_str().unwrap()), ("SPEED", "FAST")]
            .map(|(name, value)| (name.to_owned(), value.to_owned())),
    );
    follows(&project, "File lists");
    // Another value makes another simulation, to which the verdicts do not belong.
    project.shell("SPEED=SLOW bitmoth report --format json").exits(0).says(r#""killed": 0"#);
    project.write("sim.f", &format!("{}$CHECKERS/bound.sv\n", project.read("sim.f")));
    project.bitmoth(&["run"]).exits(2).says("set the variable CHECKERS");
}

#[test]
fn a_file_list_for_each_testbench() {
    let project = configured(&[
        ("tb/smoke.sv", &testbench(r#"$display("PASS");"#).replace("module tb", "module smoke")),
        ("common.f", "+define+FAST +incdir+include -y rtl\n"),
        ("smoke.f", "-f common.f\ntb/smoke.sv\n"),
        ("sum.f", "-f common.f\ntb/tb.sv\n"),
    ]);
    project.bitmoth(&["prep", "--yes"]).exits(0);
    judges_rightly(&project);
    assert_eq!(project.field("a - b", "test"), "tb");
}
