"""Compiling once, side by side with the loop that cleans, builds and runs for every mutant."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from .common import REPOSITORY, Cost, bitmoth, configure, copy_design, cost, report
from .picorv32 import MAKE, replay

MUTANTS = int(os.environ.get("MUTANTS", "1000"))
REPLAYS = int(os.environ.get("REPLAYS", "100"))
BUILD = f"{MAKE} testbench_verilator"
SOURCES = "rtl/fifo.sv rtl/uart_tx.sv rtl/uart_rx.sv rtl/uart.sv tb/uart_tb.sv"


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def loop_seconds(project: Path, command: str, turns: int, cached: bool = False) -> float:
    """The mean time of one turn. With ccache, a first turn fills it and does not count."""
    copy = shutil.copytree(project, project.with_name(f"{project.name}-loop-{cached}"))
    environment = {**os.environ, "OBJCACHE": "ccache" if cached else "", "CCACHE_DIR": str(copy / ".ccache")}
    times = []
    for mutant in random.Random(1).sample(report(project)["mutants"], turns + cached):
        original = (project / mutant["file"]).read_bytes()
        mutated = original[: mutant["start"]] + mutant["mutated_code"].encode() + original[mutant["end"] :]
        (copy / mutant["file"]).write_bytes(mutated)
        started = time.perf_counter()
        subprocess.run(f"ulimit -c 0; {command}", shell=True, cwd=copy, env=environment, capture_output=True)
        times.append(time.perf_counter() - started)
        (copy / mutant["file"]).write_bytes(original)
    return statistics.mean(times[cached:])


def campaign(project: Path, *arguments: str) -> Cost:
    """A run from nothing, with empty caches, so that every build is counted."""
    shutil.rmtree(project / "results", ignore_errors=True)
    with tempfile.TemporaryDirectory() as cache:
        return cost(project, "run", *arguments, variables={"CCACHE_DIR": cache, "XDG_CACHE_HOME": cache})


def compare(title: str, project: Path, loops: dict[str, float]) -> Cost:
    spent = campaign(project, "--jobs", "1")
    mutants = report(project)["mutants"]
    each = spent.seconds / len(mutants)
    print(f"{title}: {len(mutants)} mutants in {spent.seconds:.1f} s, {each:.4f} s each")
    for name, seconds in loops.items():
        print(f"    {name} takes {seconds:.4f} s: {seconds / each:.2f}x")
    print(
        f"    bitmoth itself: {1000 * spent.own_seconds / len(mutants):.2f} ms a mutant, {spent.own_megabytes:.0f} MB"
    )
    print(f"    {'set-up and the rest':25} {spent.seconds - sum(m['seconds'] for m in mutants):7.1f} s")
    for (strategy, verdict), count in sorted(Counter((m["strategy"], m["verdict"]) for m in mutants).items()):
        seconds = sum(m["seconds"] for m in mutants if (m["strategy"], m["verdict"]) == (strategy, verdict))
        print(f"    {strategy:9} {verdict:9} {count:5} {seconds:7.1f} s", flush=True)
    return spent


def with_two_workers(project: Path, alone: Cost) -> None:
    seconds = campaign(project, "--jobs", "2").seconds
    print(f"    two workers on two cores: {seconds:.1f} s, {alone.seconds / seconds:.2f}x", flush=True)


def check_replays(project: Path) -> None:
    shared = [mutant for mutant in report(project)["mutants"] if mutant["strategy"] != "rebuild"]
    chosen = random.Random(1).sample(shared, REPLAYS)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda mutant: replay(project, mutant["id"]), chosen))
    agreeing = Counter[str]()
    for mutant, by_hand in zip(chosen, verdicts, strict=True):
        if by_hand == mutant["verdict"]:
            agreeing[f"{mutant['strategy']} {mutant['verdict']}"] += 1
        else:
            print(f"    {mutant['id']} is {mutant['verdict']} ({mutant['strategy']}), and alone {by_hand}")
    print(f"    {agreeing.total()} of {REPLAYS} verdicts agree with separate builds: {dict(agreeing)}", flush=True)
    if agreeing.total() < REPLAYS:
        sys.exit(1)


def picorv32(folder: Path) -> Path:
    project = copy_design("picorv32", folder / "picorv32")
    subprocess.run(f"{MAKE} firmware/firmware.hex", shell=True, cwd=project, check=True, capture_output=True)
    settings = {"build_command": BUILD, "sim_command": "./testbench_verilator", "num_mutations": MUTANTS}
    configure(project, target_files=["picorv32.v"], **settings)
    bitmoth(project, "mutate")
    return project


def measure_picorv32(folder: Path) -> None:
    project = picorv32(folder)
    loop = f"rm -rf testbench_verilator*; {BUILD} && timeout 1 ./testbench_verilator"
    with one_core():
        loops = {"the loop": loop_seconds(project, loop, 3), "with ccache it": loop_seconds(project, loop, 6, True)}
        alone = compare("picorv32", project, loops)
    with_two_workers(project, alone)
    check_replays(project)


def demo(folder: Path, simulator: str) -> Path:
    project = shutil.copytree(REPOSITORY / "assets/demo", folder / simulator)
    configure(project, **{**json.loads((project / "config.json").read_text()), "simulator": simulator})
    bitmoth(project, "mutate")
    return project


def measure_demo(folder: Path) -> None:
    verilate = "verilator --binary --timing --assert -Wno-fatal --top-module uart_tb"
    loops = {
        "icarus": (f"rm -f a.out; iverilog -g2012 {SOURCES} && vvp -N a.out", 495),
        "verilator": (f"rm -rf obj_dir; {verilate} {SOURCES} && timeout 1 obj_dir/Vuart_tb", 3),
    }
    for simulator, (loop, turns) in loops.items():
        project = demo(folder, simulator)
        with one_core():
            alone = compare(f"The demo, {simulator}", project, {"the loop": loop_seconds(project, loop, turns)})
        with_two_workers(project, alone)


def measure_auto(folder: Path) -> None:
    """The fewest mutants for which `auto` promises to be within a tenth of the better strategy."""
    for simulator in ["icarus", "verilator"]:
        project = demo(folder, simulator)
        bitmoth(project, "mutate", "--count", "200")
        times = {name: campaign(project, "--strategy", name).seconds for name in ["rebuild", "once", "auto"]}
        listed = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in times.items())
        print(f"200 mutants of the demo, {simulator}: {listed}", flush=True)
