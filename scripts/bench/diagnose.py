"""How many survivors get a diagnosis, what that costs, and whether the prover can be trusted."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from .common import bitmoth, cost, report
from .once import demo, picorv32

SAMPLE = int(os.environ.get("SAMPLE", "30"))


def explain(title: str, project: Path) -> None:
    bitmoth(project, "run")
    spent = cost(project, "diagnose", "--proof-time", "0")
    survivors = [mutant for mutant in report(project)["mutants"] if mutant["verdict"] == "survived"]
    findings = Counter(mutant["diagnosis"] for mutant in survivors)
    runs = int(re.findall(r"took (\d+) runs?", project.with_name(f"{project.name}.log").read_text())[0])
    print(
        f"{title}: {len(survivors)} survivors, {1 - findings['unknown'] / len(survivors):.1%} known: {dict(findings)}"
    )
    print(
        f"    {runs / len(survivors):.2f} simulations each, {spent.seconds:.1f} s, {spent.own_megabytes:.0f} MB",
        flush=True,
    )


def check_prover(project: Path, *identifiers: str) -> None:
    print("   ", bitmoth(project, "diagnose", "--check-prover", *identifiers).decode().strip(), flush=True)


def measure_demo(folder: Path) -> None:
    explain("The demo, verilator", demo(folder, "verilator"))
    project = demo(folder, "icarus")
    explain("The demo, icarus", project)
    check_prover(project)


def measure_picorv32(folder: Path) -> None:
    project = picorv32(folder)
    explain("picorv32", project)
    killed = sorted(mutant["id"] for mutant in report(project)["mutants"] if mutant["verdict"] == "killed")
    check_prover(project, *killed[:SAMPLE])


def measure_length(folder: Path) -> None:
    """The demo's test with ever more idle cycles at its end."""
    for cycles in [1_000, 100_000]:
        project = demo(folder / str(cycles), "icarus")
        wait = rf's/^ *\$display("PASS/repeat ({cycles}) @(posedge clk);\n&/'
        subprocess.run(
            ["sed", "-i", "-e", wait, "-e", "s/cycles(4000)/cycles(400000)/", project / "tb/uart_tb.sv"], check=True
        )
        bitmoth(project, "mutate", "--module", "uart", "--type", "logical")
        explain(f"{cycles} more cycles", project)
