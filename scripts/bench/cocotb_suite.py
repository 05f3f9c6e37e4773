"""A cocotb suite of eight cases on the demo's UART, side by side with `make` for each mutant."""

import os
import shutil
from pathlib import Path

from .common import REPOSITORY, bitmoth, configure
from .once import audit, compare, loop_seconds, one_core

MUTANTS, TURNS = 200, 30


def suite(folder: Path) -> Path:
    project = shutil.copytree(REPOSITORY / "scripts/bench/uart_suite", folder / "uart")
    shutil.copytree(REPOSITORY / "assets/demo/rtl", project / "rtl")
    configure(project, target_files=["rtl/*.sv"], sim_command="make")
    bitmoth(project, "mutate", "--count", str(MUTANTS))
    return project


def measure(folder: Path) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = f"{REPOSITORY}/target/venv/bin:{os.environ['PATH']}"
    project = suite(folder)
    with one_core():
        compare("cocotb", project, {"the loop": loop_seconds(project, "rm -rf sim_build; timeout 10 make", TURNS)})
    audit(project)
