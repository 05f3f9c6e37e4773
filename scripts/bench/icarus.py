"""LogikBench on Icarus, in all: `run` and `diagnose` against the loop that builds and runs each mutant."""

import os
import subprocess
import time
from collections import Counter
from pathlib import Path

from .common import BITMOTH, bitmoth, cost, report
from .logikbench import MUTANTS, assemble, by_hand, designs, simulate
from .once import audit, one_core

# With a number here, only every such design is measured.
EVERY = int(os.environ.get("EVERY", "1"))
LONGEST_TEST_SECONDS = 2


def measure_one(original: Path, folder: Path) -> dict[str, float]:
    design = assemble(original, folder / "plain" / original.name)
    verdict, seconds = simulate(design, LONGEST_TEST_SECONDS)
    if verdict != "survived":
        return {}
    project = assemble(original, folder / original.name)
    bitmoth(project, "prep", "--yes")
    if subprocess.run([BITMOTH, "mutate", "--count", str(MUTANTS)], cwd=project, capture_output=True).returncode != 0:
        return {}
    mutants = report(project)["mutants"]
    with one_core():
        started = time.perf_counter()
        for mutant in mutants:
            by_hand(design, mutant, 4 * seconds + 2)
        times = {"loop": time.perf_counter() - started, "run": cost(project, "run", "--jobs", "1").seconds}
        times["diagnose"] = cost(project, "diagnose", "--proof-time", "0", "--jobs", "1").seconds
    print(
        f"{design.name}: {len(mutants)} mutants, test {seconds:.2f} s,", *(f"{k} {v:.1f} s" for k, v in times.items())
    )
    audit(project, 5)
    return {**times, "designs": 1}


def measure(folder: Path) -> None:
    total: Counter[str] = Counter()
    for design in designs()[::EVERY]:
        total.update(measure_one(design, folder / design.parent.name))
    print(f"{total['designs']} designs: the loop {total['loop']:.0f} s, `run` {total['run']:.0f} s")
    print(
        f"`run` is {total['loop'] / total['run']:.2f}x; `diagnose` takes {total['diagnose'] / total['run']:.2f} of it"
    )
