"""A campaign on picorv32's firmware test, and some of its verdicts replayed outside bitmoth."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .common import bitmoth, configure, copy_design, cost, report

MAKE = "make TOOLCHAIN_PREFIX=riscv64-unknown-elf-"
MUTANTS = 60
REPLAYS = 10


def replay(project: Path, identifier: str) -> str:
    """The verdict that a person would give, with `patch`, `make` and no more."""
    copy = shutil.copytree(project, project.with_name(identifier), ignore=shutil.ignore_patterns("sim", "results"))
    subprocess.run(["patch", "-s", "-p1"], cwd=copy, input=bitmoth(project, "show", identifier, "--patch"), check=True)
    build = f"VERILATOR_TEST_FLAGS=-Wno-fatal OBJCACHE=ccache {MAKE} testbench_verilator"
    if subprocess.run(build, shell=True, cwd=copy, capture_output=True).returncode != 0:
        return "invalid"
    # Without `stdbuf`, a failure that is printed before a hang would be lost.
    run = "ulimit -c 0; timeout 10 stdbuf -oL ./testbench_verilator"
    ran = subprocess.run(run, shell=True, cwd=copy, capture_output=True)
    if ran.returncode == 0 and b"ALL TESTS PASSED." in ran.stdout:
        return "survived"
    return "timeout" if ran.returncode == 124 and b"ERROR" not in ran.stdout else "killed"


def measure(folder: Path) -> None:
    os.environ["CCACHE_DIR"] = str(folder / "ccache")
    project = copy_design("picorv32", folder / "picorv32")
    subprocess.run(f"{MAKE} firmware/firmware.hex", shell=True, cwd=project, check=True, capture_output=True)
    configure(project, target_files=["picorv32.v"], sim_command=f"{MAKE} test_verilator", num_mutations=MUTANTS)
    spent = cost(project, "run", "--strategy", "rebuild")
    results = report(project)
    print(f"{MUTANTS} mutants in {spent.seconds:.0f} s on {os.cpu_count()} cores: {results['summary']}")

    # One of each verdict in turn, so that the rare ones are among them.
    verdicts = sorted({mutant["verdict"] for mutant in results["mutants"]})
    groups = [[mutant for mutant in results["mutants"] if mutant["verdict"] == verdict] for verdict in verdicts]
    chosen = [mutant for row in itertools.zip_longest(*groups) for mutant in row if mutant][:REPLAYS]
    agreeing = 0
    for mutant in chosen:
        by_hand = replay(project, mutant["id"])
        agreeing += by_hand == mutant["verdict"]
        print(f"    {mutant['id']}  {mutant['verdict']:9} replayed: {by_hand:9} {mutant['reason'][:70]}", flush=True)
    print(f"{agreeing} of {len(chosen)} replayed verdicts agree")
    if agreeing < len(chosen):
        sys.exit(1)
