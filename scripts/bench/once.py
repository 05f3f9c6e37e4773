"""Compiling once, side by side with the loop that cleans, builds and runs for every mutant."""

import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .common import REPOSITORY, Cost, bitmoth, configure, copy_design, cost, report
from .picorv32 import MAKE

MUTANTS = int(os.environ.get("MUTANTS", "1000"))
REPLAYS = int(os.environ.get("REPLAYS", "100"))
BUILD = f"{MAKE} testbench_verilator"
VERILATE = "verilator --binary --timing --assert -Wno-fatal --top-module uart_tb"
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


@contextmanager
def empty_caches(project: Path) -> Iterator[dict[str, str]]:
    """Removes the results, and gives the variables with which every build is counted."""
    shutil.rmtree(project / "results", ignore_errors=True)
    with tempfile.TemporaryDirectory() as cache:
        yield {"CCACHE_DIR": cache, "XDG_CACHE_HOME": cache}


def campaign(project: Path, *arguments: str) -> Cost:
    with empty_caches(project) as variables:
        return cost(project, "run", *arguments, variables=variables)


def compare(title: str, project: Path, loops: dict[str, float], diagnoses: bool = False) -> Cost:
    with empty_caches(project) as variables:
        spent = cost(project, "run", "--jobs", "1", variables=variables)
        explaining = diagnoses and cost(project, "diagnose", "--proof-time", "0", "--jobs", "1", variables=variables)
    mutants = report(project)["mutants"]
    each = spent.seconds / len(mutants)
    print(f"{title}: {len(mutants)} mutants in {spent.seconds:.1f} s, {each:.4f} s each")
    for name, seconds in loops.items():
        print(f"    {name} takes {seconds:.4f} s: {seconds / each:.2f}x")
        if explaining:
            ratio = seconds * len(mutants) / (spent.seconds + explaining.seconds)
            print(f"        with {explaining.seconds:.1f} s for `diagnose`: {ratio:.2f}x")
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


def audit(project: Path, count: int = REPLAYS) -> None:
    """Fails if a plain replay disagrees with a verdict."""
    if count > 0:
        print("   ", bitmoth(project, "audit", "--count", str(count)).decode().strip(), flush=True)


def picorv32(folder: Path) -> Path:
    project = copy_design("picorv32", folder / "picorv32")
    subprocess.run(f"{MAKE} firmware/firmware.hex", shell=True, cwd=project, check=True, capture_output=True)
    settings = {"build_command": BUILD, "sim_command": "./testbench_verilator", "num_mutations": MUTANTS}
    configure(project, target_files=["picorv32.v"], **settings)
    bitmoth(project, "mutate", "--operator-set", os.environ.get("OPERATOR_SET", "latest"))
    return project


def measure_picorv32(folder: Path) -> None:
    project = picorv32(folder)
    loop = f"rm -rf testbench_verilator*; {BUILD} && timeout 1 ./testbench_verilator"
    with one_core():
        loops = {"the loop": loop_seconds(project, loop, 3), "with ccache it": loop_seconds(project, loop, 6, True)}
        alone = compare("picorv32", project, loops, diagnoses=True)
    with_two_workers(project, alone)
    audit(project)


def demo(folder: Path, simulator: str) -> Path:
    project = shutil.copytree(REPOSITORY / "assets/demo", folder / simulator)
    configure(project, **{**json.loads((project / "config.json").read_text()), "simulator": simulator})
    bitmoth(project, "mutate")
    return project


def measure_demo(folder: Path) -> None:
    loops = {
        "icarus": (f"rm -f a.out; iverilog -g2012 {SOURCES} && vvp -N a.out", 480),
        "verilator": (f"rm -rf obj_dir; {VERILATE} {SOURCES} && timeout 1 obj_dir/Vuart_tb", 3),
    }
    for simulator, (loop, turns) in loops.items():
        project = demo(folder, simulator)
        with one_core():
            alone = compare(f"The demo, {simulator}", project, {"the loop": loop_seconds(project, loop, turns)})
        with_two_workers(project, alone)


def measure_auto(folder: Path) -> None:
    """The fewest mutants for which `auto` promises to be within a tenth of the better strategy."""
    with_make = demo(folder / "make", "verilator")
    (with_make / "Makefile").write_text(f"sim:\n\t{VERILATE} {SOURCES}\n\tobj_dir/Vuart_tb\n")
    configure(with_make, target_files=["rtl/*.sv"], sim_command="make")
    projects = {name: demo(folder, name) for name in ["icarus", "verilator"]}
    for simulator, project in {**projects, "verilator from a Makefile": with_make}.items():
        bitmoth(project, "mutate", "--count", "200")
        times = {name: campaign(project, "--strategy", name).seconds for name in ["rebuild", "once", "auto"]}
        listed = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in times.items())
        print(f"200 mutants of the demo, {simulator}: {listed}", flush=True)
