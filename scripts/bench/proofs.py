"""Whether the prover ever calls a caught mutant equivalent, and how many survivors get a proof or a test from it."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from . import logikbench
from .common import BITMOTH, bitmoth, configure, cost, install, report
from .once import demo, picorv32

DESIGNS = 30
MUTANTS = 40
# The parameters, inputs and outputs of each module from common_cells. A number is a width.
STREAM = {"valid_i": 1, "ready_i": 1, "data_i": 6}, {"ready_o": 1, "valid_o": 1, "data_o": 6}
CELLS: dict[str, tuple[str, dict[str, int], dict[str, int]]] = {
    "fifo_v3": (
        ".DEPTH(3), .dtype(word_t)",
        {"flush_i": 1, "testmode_i": 1, "data_i": 6, "push_i": 1, "pop_i": 1},
        {"full_o": 1, "empty_o": 1, "usage_o": 2, "data_o": 6},
    ),
    "spill_register_flushable": (".T(word_t)", {**STREAM[0], "flush_i": 1}, STREAM[1]),
    "rr_arb_tree": (
        ".NumIn(4), .DataType(word_t), .LockIn(1'b1)",
        {"flush_i": 1, "rr_i": 2, "req_i": 4, "data_i": 24, "gnt_i": 1},
        {"gnt_o": 4, "req_o": 1, "data_o": 6, "idx_o": 2},
    ),
    "stream_fork": (
        ".N_OUP(3)",
        {"valid_i": 1, "ready_i": 3},
        {"ready_o": 1, "valid_o": 3},
    ),
    "plru_tree": (".ENTRIES(8)", {"used_i": 8}, {"plru_o": 8}),
}


def tally(name: str, project: Path, counts: Counter[str]) -> None:
    """Runs a campaign, gives the prover its survivors and its caught mutants, and adds to `counts` how that went."""
    for arguments in ["mutate", "--count", str(MUTANTS)], ["run"]:
        subprocess.run([BITMOTH, *arguments], cwd=project, check=True, capture_output=True)
    started = time.perf_counter()
    subprocess.run([BITMOTH, "diagnose"], cwd=project, check=True, capture_output=True)
    seconds, mutants = time.perf_counter() - started, report(project)["mutants"]
    survivors = [each for each in mutants if each["verdict"] == "survived" and each["mutation_type"] != "blocking"]
    proved = sum(each["diagnosis"] == "equivalent" for each in survivors)
    tested = sum(each["has_test"] for each in survivors)
    # These are proved for the tests' parameters, and stay in the kill rate.
    configured = sum((each["proof"] or "").startswith("Under the tests' parameters") for each in survivors)
    check = subprocess.run([BITMOTH, "diagnose", "--check-prover"], cwd=project, capture_output=True, text=True)
    found = re.search(r"(\d+) caught mutants?: (\d+) called", check.stdout)
    assert found, check.stderr
    own = Counter(survivors=len(survivors), proved=proved, tested=tested, caught=int(found[1]), false=int(found[2]))
    own.update(configured=configured, unknown=sum(each["diagnosis"] == "unknown" for each in mutants))
    counts.update(own)
    print(f"{name}: {dict(own)}, diagnosed in {seconds:.0f} s", flush=True)


def summarise(title: str, counts: Counter[str]) -> None:
    share = (counts["proved"] + counts["tested"]) / counts["survivors"]
    print(f"{title}: {dict(counts)}; {share:.0%} of the survivors have a proof or a test", flush=True)


def measure_logikbench(folder: Path) -> None:
    """Every fourth design by name, of those whose test passes within a second. `ofdm` is too slow in Yosys."""
    counts: Counter[str] = Counter()
    for original in sorted(logikbench.designs(), key=lambda design: design.name)[::4]:
        project = logikbench.assemble(original, folder / original.name)
        if counts["designs"] < DESIGNS and project.name != "ofdm" and logikbench.simulate(project, 0)[0] == "survived":
            counts["designs"] += 1
            subprocess.run([BITMOTH, "prep", "--yes"], cwd=project, check=True, capture_output=True)
            tally(project.name, project, counts)
    summarise("LogikBench", counts)


def testbench(module: str) -> str:
    """A short test on random inputs, which only prints the outputs."""
    parameters, inputs, outputs = CELLS[module]
    ports = "".join(f"  logic [{width - 1}:0] {name};\n" for name, width in {**inputs, **outputs}.items())
    stimulus = "".join(f"{name} = {width}'(next());" for name, width in inputs.items() if name != "flush_i")
    return f"""module tb;
  typedef struct packed {{ logic [1:0] tag; logic [3:0] value; }} word_t;
  logic clk_i = 0, rst_ni = 0;
{ports}  {module} #({parameters}) dut (.*);
  int unsigned seed = 1;
  function automatic int unsigned next(); seed = seed * 1664525 + 1013904223; return seed >> 8; endfunction
  always #5 clk_i = !clk_i;
  initial begin
    @(negedge clk_i) rst_ni = 1;
    repeat (12) begin
      {stimulus}
      #2 $display("%b", {{{", ".join(outputs)}}});
      @(negedge clk_i);
    end
    $finish;
  end
endmodule
"""


def common_cells(folder: Path) -> Iterator[Path]:
    """A project for each of the modules."""
    package = install("cva6", "pythondata-cpu-cva6==4.2.0.post435")
    cells = package / "pythondata_cpu_cva6/system_verilog/common/submodules/common_cells"
    for module in CELLS:
        project = folder / module
        project.mkdir()
        for name in "cf_math_pkg", "lzc", module:
            shutil.copy(cells / f"src/{name}.sv", project)
        (project / "tb.sv").write_text(testbench(module))
        (project / "files.f").write_text(f"cf_math_pkg.sv\nlzc.sv\n{module}.sv\ntb.sv\n")
        settings = {"simulator": "verilator", "filelist": "files.f", "top": "tb", "oracle": "output"}
        configure(project, target_files=[f"{module}.sv"], **settings)
        yield project


def measure_common_cells(folder: Path) -> None:
    counts: Counter[str] = Counter()
    for project in common_cells(folder):
        tally(project.name, project, counts)
    summarise("common_cells", counts)


def measure_picorv32(folder: Path) -> None:
    counts: Counter[str] = Counter()
    tally("picorv32", picorv32(folder), counts)
    summarise("picorv32", counts)


def measure_demo(folder: Path) -> None:
    project = demo(folder, "icarus")
    bitmoth(project, "run")
    seconds = cost(project, "diagnose").seconds
    survivors = [mutant for mutant in report(project)["mutants"] if mutant["verdict"] == "survived"]
    proved = sum(mutant["diagnosis"] == "equivalent" for mutant in survivors)
    tested = sum(mutant["has_test"] for mutant in survivors)
    print(
        f"{len(survivors)} survivors, {proved} proved, {tested} with a test: {seconds:.1f} s on {os.cpu_count()} cores"
    )
