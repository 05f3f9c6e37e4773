"""What watching adds to the baseline, against the same runs on a machine where `strace` does not work."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from .common import BITMOTH, REPOSITORY, bitmoth, configure, copy_design
from .picorv32 import MAKE

ROUNDS = 5


def baseline_seconds(project: Path, variables: dict[str, str]) -> float:
    """The time from the start of a run until it begins to judge."""
    shutil.rmtree(project / "results", ignore_errors=True)
    started, environment = time.perf_counter(), {**os.environ, **variables}
    command = [str(BITMOTH), "run", "--strategy", "rebuild"]
    with subprocess.Popen(
        command, cwd=project, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as run:
        assert run.stderr and any(line.startswith(b"judging") for line in run.stderr)
        seconds = time.perf_counter() - started
        run.terminate()
    return seconds


def compare(name: str, project: Path) -> None:
    broken = project.parent / f"{name}-bin/strace"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    path = f"{REPOSITORY}/target/venv/bin:{os.environ['PATH']}"
    kinds = {"PATH": path}, {"PATH": f"{broken.parent}:{path}"}
    bitmoth(project, "mutate", "--count", "1")
    # The first run fills the caches of the compiler and of Python.
    baseline_seconds(project, kinds[0])
    rounds = [[baseline_seconds(project, variables) for variables in kinds] for _ in range(ROUNDS)]
    watched, unwatched = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"{name}: {watched:.2f} s watched, {unwatched:.2f} s not: {watched / unwatched - 1:+.0%}", flush=True)


def measure(folder: Path) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    cocotb = shutil.copytree(REPOSITORY / "tests/projects/cocotb", folder / "cocotb")
    configure(cocotb, target_files=["rtl/*"], sim_command="cd tb/fifo && make")
    compare("cocotb", cocotb)

    picorv32 = copy_design("picorv32", folder / "picorv32")
    subprocess.run(f"{MAKE} firmware/firmware.hex", shell=True, cwd=picorv32, check=True, capture_output=True)
    build = f"{MAKE} testbench_verilator"
    configure(picorv32, target_files=["picorv32.v"], build_command=build, sim_command="./testbench_verilator")
    compare("picorv32", picorv32)
