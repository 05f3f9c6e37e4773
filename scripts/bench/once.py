"""Compiling once, side by side with the loop that cleans, builds and runs for every mutant."""

import os
import random
import shutil
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

from .common import REPOSITORY, bitmoth, configure, copy_design, cost, report
from .picorv32 import MAKE, replay

MUTANTS = int(os.environ.get("MUTANTS", "1000"))
REPLAYS = int(os.environ.get("REPLAYS", "100"))
LOOPED = 4
SOURCES = "rtl/fifo.sv rtl/uart_tx.sv rtl/uart_rx.sv rtl/uart.sv tb/uart_tb.sv"


def loop_seconds(project: Path, command: str, cached: bool) -> float:
    """The median time of one turn. With ccache, the first turn fills it and does not count."""
    copy = shutil.copytree(project, project.with_name(f"{project.name}-loop-{cached}"))
    environment = {**os.environ, "OBJCACHE": "ccache" if cached else "", "CCACHE_DIR": str(copy / ".ccache")}
    times = []
    for mutant in random.Random(1).sample(report(project)["mutants"], LOOPED + cached):
        original = (project / mutant["file"]).read_bytes()
        mutated = original[: mutant["start"]] + mutant["mutated_code"].encode() + original[mutant["end"] :]
        (copy / mutant["file"]).write_bytes(mutated)
        started = time.perf_counter()
        subprocess.run(f"ulimit -c 0; {command}", shell=True, cwd=copy, env=environment, capture_output=True)
        times.append(time.perf_counter() - started)
        (copy / mutant["file"]).write_bytes(original)
    return statistics.median(times[cached:])


def compare(title: str, project: Path, loop: str, with_cache: bool) -> None:
    """One worker on one core, with every build counted and an empty compiler cache."""
    os.environ["CCACHE_DIR"] = str(project.with_name(f"{project.name}-ccache"))
    bitmoth(project, "mutate")
    loops = [loop_seconds(project, loop, cached) for cached in [False, True][: 1 + with_cache]]
    spent = cost(project, "run", "--jobs", "1")
    mutants = report(project)["mutants"]
    each = spent.seconds / len(mutants)
    against = ", with ccache ".join(f"{seconds:.2f} s ({seconds / each:.1f}x)" for seconds in loops)
    print(f"{title}: {len(mutants)} mutants in {spent.seconds:.0f} s, {each:.3f} s each; the loop takes {against}")
    for (strategy, verdict), count in sorted(Counter((m["strategy"], m["verdict"]) for m in mutants).items()):
        seconds = sum(m["seconds"] for m in mutants if (m["strategy"], m["verdict"]) == (strategy, verdict))
        print(f"    {strategy:9} {verdict:9} {count:5} {seconds:7.1f} s", flush=True)


def on_one_core() -> set[int]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    return cores


def measure_picorv32(folder: Path) -> None:
    cores = on_one_core()
    project = copy_design("picorv32", folder / "picorv32")
    subprocess.run(f"{MAKE} firmware/firmware.hex", shell=True, cwd=project, check=True, capture_output=True)
    build = f"{MAKE} testbench_verilator"
    settings = {"build_command": build, "sim_command": "./testbench_verilator", "num_mutations": MUTANTS}
    configure(project, target_files=["picorv32.v"], **settings)
    compare("picorv32", project, f"rm -rf testbench_verilator*; {build} && timeout 1 ./testbench_verilator", True)
    os.sched_setaffinity(0, cores)

    shared = [mutant for mutant in report(project)["mutants"] if mutant["strategy"] != "rebuild"]
    agreeing = Counter[str]()
    for mutant in random.Random(1).sample(shared, REPLAYS):
        if (by_hand := replay(project, mutant["id"])) == mutant["verdict"]:
            agreeing[mutant["strategy"]] += 1
        else:
            print(f"    {mutant['id']} is {mutant['verdict']} ({mutant['strategy']}), and alone {by_hand}", flush=True)
    print(f"{agreeing.total()} of {REPLAYS} verdicts agree with separate builds: {dict(agreeing)}")


def measure_demo(folder: Path) -> None:
    cores = on_one_core()
    icarus = shutil.copytree(REPOSITORY / "assets/demo", folder / "icarus")
    compare("The demo, Icarus", icarus, f"rm -f a.out; iverilog -g2012 {SOURCES} && vvp -N a.out", False)
    os.sched_setaffinity(0, cores)
