"""Whether explanations are true, how many survivors get none, and how short the list of groups is."""

import subprocess
import time
from collections import Counter
from pathlib import Path

from .. import claims
from . import logikbench
from .common import BITMOTH, bitmoth, report
from .once import picorv32

MUTANTS = 100
# A full waveform of a longer test is too large to compare for every survivor.
LONGEST_TEST_SECONDS = 0.3


def explain(project: Path, counts: Counter[str]) -> None:
    for arguments in ["mutate", "--count", str(MUTANTS)], ["run"]:
        subprocess.run([BITMOTH, *arguments], cwd=project, check=True, capture_output=True)
    started = time.perf_counter()
    subprocess.run([BITMOTH, "diagnose", "--proof-time", "0"], cwd=project, capture_output=True)
    survivors = [mutant for mutant in report(project)["mutants"] if mutant["verdict"] == "survived"]
    unknown = Counter(mutant["cause"] for mutant in survivors if mutant["diagnosis"] in (None, "unknown"))
    counts.update(designs=1, survivors=len(survivors), unknown=unknown.total())
    print(
        f"{project.name}: {len(survivors)} survivors in {time.perf_counter() - started:.1f} s {dict(unknown)}",
        flush=True,
    )


def measure_logikbench(folder: Path) -> None:
    """Every design whose test is short, and two slower ones with many instances and large memories."""
    counts: Counter[str] = Counter()
    for original in logikbench.designs():
        project = logikbench.assemble(original, folder / original.parent.name / original.name)
        verdict, seconds = logikbench.simulate(project, 0)
        if verdict == "survived" and (seconds < LONGEST_TEST_SECONDS or project.name in ("lpddr5", "viterbi")):
            subprocess.run([BITMOTH, "prep", "--yes"], cwd=project, check=True, capture_output=True)
            explain(project, counts)
            testbench = next(project.glob("testbench/*_smoke.v")).relative_to(project)
            if seconds < LONGEST_TEST_SECONDS:
                counts.update(claims.check(BITMOTH, project, str(testbench)))
    print(dict(counts))


def measure_picorv32(folder: Path) -> None:
    project = picorv32(folder)
    bitmoth(project, "run")
    bitmoth(project, "diagnose", "--proof-time", "0")
    groups = report(project)["groups"]
    sizes = [len(group["mutants"]) for group in groups]
    print(
        f"{sum(sizes)} survivors in {len(sizes)} groups, {sizes.count(1)} with one; the first 12 have {sum(sizes[:12])}"
    )
