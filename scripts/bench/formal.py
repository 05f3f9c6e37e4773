"""Formal benches of mor1kx, side by side with running `sby` by hand on each patched file."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from .common import REPOSITORY, bitmoth, copy_design, cost, report
from .once import one_core

BENCHES = os.environ.get("BENCHES", "pic pcu cache_lru ticktimer bus_if_wb32 store_buffer").split()
MUTANTS = os.environ.get("MUTANTS", "100")
# SymbiYosys from PyPI starts the native Yosys from conda-forge, which `make tools` installs.
SBY = '#!/bin/sh\nYOSYS=yosys ABC=yosys-abc SMTBMC=yosys-smtbmc WITNESS=yosys-witness exec yowasp-sby "$@"\n'


def by_hand(plain: Path, bench: str, mutant: Any) -> str:
    """Returns the verdict that the lines of `sby` give, or `inconclusive`."""
    path = plain / mutant["file"]
    original = path.read_bytes()
    path.write_bytes(original[: mutant["start"]] + mutant["mutated_code"].encode() + original[mutant["end"] :])
    # A mutant may give Yosys a loop that never ends.
    command = f"ulimit -v 2000000; timeout 300 sby -f {bench}"
    log = subprocess.run(command, shell=True, cwd=plain / "bench/formal", capture_output=True, text=True).stdout
    path.write_bytes(original)
    statuses = re.findall(r"DONE \((\w+)", log)
    if "FAIL" in statuses or "PREUNSAT" in log:
        return "killed"
    return "invalid" if "ERROR" in statuses else "survived" if set(statuses) == {"PASS"} else "inconclusive"


def measure_one(name: str, folder: Path) -> Counter[str]:
    bench, plain = f"mor1kx_{name}.sby", copy_design("mor1kx", folder / f"{name}-plain")
    project = shutil.copytree(plain, folder / name)
    for other in project.glob("**/*.sby"):
        if other.name != bench:
            other.unlink()
    bitmoth(project, "prep", "--yes", "--target", f"rtl/verilog/mor1kx_{name}.v")
    bitmoth(project, "mutate", "--count", MUTANTS)
    with one_core():
        run = cost(project, "run", "--jobs", "1").seconds
        started = time.perf_counter()
        verdicts = [by_hand(plain, bench, mutant) for mutant in report(project)["mutants"]]
        loop = time.perf_counter() - started
        diagnose = cost(project, "diagnose", "--jobs", "1").seconds
    mutants = report(project)["mutants"]
    ours = ["inconclusive" if mutant["inconclusive"] else mutant["verdict"] for mutant in mutants]
    wrong = [mutant["id"] for mutant, one, other in zip(mutants, ours, verdicts, strict=True) if one != other]
    findings = Counter(mutant["diagnosis"] for mutant in mutants if mutant["verdict"] == "survived")
    spared = sum(mutant["strategy"] == "inferred" for mutant in mutants)
    print(f"{name}: {dict(Counter(ours))}, {spared} with no solver; {dict(findings)}; by hand, these differ: {wrong}")
    print(f"    the loop {loop:.1f} s, `run` {run:.1f} s: {loop / run:.2f}x; `diagnose` {diagnose:.1f} s", flush=True)
    counts = {"loop": loop, "run": run, "wrong": len(wrong), "survivors": findings.total()}
    return Counter({**counts, "unknown": findings["unknown"]})


def measure(folder: Path) -> None:
    tools = folder / "tools"
    tools.mkdir()
    (tools / "sby").write_text(SBY)
    (tools / "sby").chmod(0o755)
    if not (REPOSITORY / "target/newer-tools/bin/yosys").exists():
        sys.exit("this needs conda-forge's Yosys; run `make tools`")
    for program in REPOSITORY.glob("target/newer-tools/bin/yosys*"):
        (tools / program.name).symlink_to(program)
    os.environ["PATH"] = f"{tools}:{REPOSITORY}/target/venv/bin:{os.environ['PATH']}"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    total = sum((measure_one(name, folder) for name in BENCHES), Counter[str]())
    print(
        f"{total['loop'] / total['run']:.2f}x in all; {total['unknown']} of {total['survivors']} survivors unexplained"
    )
    if total["wrong"]:
        sys.exit(f"{total['wrong']} verdicts differ from those by hand")
