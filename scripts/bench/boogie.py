"""Making the mutants of a large Boogie program, and verifying those of small ones."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .common import BITMOTH, REPOSITORY, cost

SIZE = 200_000
MUTANTS = 100

PART = """\
function Sum@(n: int): int;
axiom Sum@(0) == 0;
axiom (forall n: int :: {Sum@(n)} n > 0 ==> Sum@(n) == Sum@(n - 1) + 2);

procedure Add@(n: int, a: [int]int) returns (total: int, large: int)
  requires n >= 0;
  requires a[0] >= 0;
  ensures total == Sum@(n);
  ensures large <= n;
{
  var i, item: int;
  var done: bool;
  i, total, large := 0, 0, 0;
  while (i < n)
    invariant 0 <= i && i <= n && large <= i;
    invariant total == Sum@(i);
  {
    item := a[i];
    if (item > 9) { large := large + 1; } else { done := true; }
    i, total := i + 1, total + 2;
  }
}

"""


def program(parts: int) -> str:
    return "".join(PART.replace("@", str(number)) for number in range(parts))


def measure_mutating(folder: Path) -> None:
    costs, text = [], program(-(-SIZE // len(PART)))
    for number in range(5):
        project = folder / str(number)
        project.mkdir()
        (project / "p.bpl").write_text(text)
        costs.append(cost(project, "boogie", "p.bpl", "--count", "1000", "--seed", str(number)))
        if not (project / "p_1001").is_dir():
            sys.exit("fewer than 1,000 mutants were written")
        shutil.rmtree(project)
    seconds, megabytes = statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs)
    print(f"1000 mutants of {len(text)} bytes: {seconds:.2f} s, {megabytes:.0f} MB")


def verify(project: Path, *flags: str) -> tuple[float, Any]:
    started = time.perf_counter()
    command = [str(BITMOTH), "boogie", "p.bpl", "--verify", "--fresh", "--count", str(MUTANTS), "--format", "json"]
    report = json.loads(subprocess.run([*command, *flags], cwd=project, capture_output=True, check=False).stdout)
    return time.perf_counter() - started, report


def compare(project: Path, name: str) -> None:
    """The default against `--batch 1`, and against a plain loop over the files that confirms and shrinks nothing."""
    (ours, report), (unbatched, other) = verify(project), verify(project, "--batch", "1")
    if report["findings"] != other["findings"]:
        sys.exit(f"{name}: `--batch 1` has other findings")

    def outcomes(number: int) -> dict[str, bool]:
        files = sorted(str(file) for file in (project / f"p_{number}").glob("*.bpl"))
        output = subprocess.run([*report["boogie"]["command"].split(), *files], capture_output=True, check=True).stdout
        found = re.findall(r"Verifying (\S+) \.\.\..*?obligations?\] +(\w+)", output.decode(), re.DOTALL)
        return {procedure: word == "verified" for procedure, word in found}

    started = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        original, *mutants = pool.map(outcomes, range(1, MUTANTS + 2))
    loop = time.perf_counter() - started
    changed = {number for number, mutant in enumerate(mutants, 2) if mutant != original}
    if not original or changed != {m["number"] for m in report["mutants"] if m["verdict"] != "same"}:
        sys.exit(f"{name}: the two ways disagree about which mutants change")
    print(
        f"{name}, {len(changed)} changed: {ours:.1f} s; --batch 1 {unbatched:.1f} s ({unbatched / ours:.1f}x);"
        f" a plain loop {loop:.1f} s ({loop / ours:.1f}x)"
    )


def measure_verifying(folder: Path) -> None:
    example = (REPOSITORY / "assets/boogie/brittle.bpl").read_text()
    for name, text in [("robust", program(1)), ("brittle", example)]:
        (folder / name).mkdir()
        (folder / name / "p.bpl").write_text(text)
        compare(folder / name, name)
