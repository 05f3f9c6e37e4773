"""Every design of LogikBench that passes on Icarus, with each verdict checked by a plain script.

The script shares nothing with bitmoth's judging. It knows only that these testbenches print PASSED or FAILED.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .common import BITMOTH, install

MUTANTS = 100
# A design whose test takes longer than this does not count as passing.
LONGEST_BASELINE_SECONDS = 120


def build(design: Path, folder: str) -> subprocess.CompletedProcess[str]:
    """Compiles the design into `folder`, as SystemVerilog or else as Verilog, whose names may be its keywords."""
    bench = next(design.glob("testbench/*_smoke.v"))
    sources = sorted(path for path in design.glob("rtl/**/*") if path.suffix in (".v", ".sv"))
    includes = sorted({f"-I{path.parent}" for path in design.glob("**/*") if path.suffix in (".v", ".vh", ".svh")})
    for language in "-g2012", "-g2005":
        command = ["iverilog", language, "-o", "sim", "-s", bench.stem, *includes, *map(str, sources), str(bench)]
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if "syntax error" not in built.stderr:
            break
    return built


def assemble(original: Path, design: Path) -> Path:
    """Copies a design, and into its `rtl/` the modules that it takes from other designs and from their cell library."""
    shutil.copytree(original, design)
    packages = [install("lambdalib", "lambdalib==0.13.3"), original.parents[1]]
    library = {path.stem: path for package in packages for path in sorted(package.glob("**/rtl/*.v"))}
    with tempfile.TemporaryDirectory() as scratch:
        while True:
            unknown = re.findall(r"Unknown module type: (\w+)", build(design, scratch).stderr)
            found = {name for name in unknown if name in library and not (design / f"rtl/{name}.v").exists()}
            if not found:
                return design
            for name in found:
                shutil.copy(library[name], design / "rtl")


def simulate(design: Path, seconds: float) -> tuple[str, float]:
    """The verdict on the design as it lies there, and how long its simulation took."""
    with tempfile.TemporaryDirectory() as scratch:
        if build(design, scratch).returncode != 0:
            return "invalid", 0
        # The limit is on processor time, so that a busy machine makes no hang.
        run = f"ulimit -c 0 -f 200000 -v 4000000 -t {int(seconds) + 1}; exec stdbuf -oL vvp -n sim >log 2>&1"
        started = time.perf_counter()
        status = subprocess.run(["bash", "-c", run], cwd=scratch, stdin=subprocess.DEVNULL).returncode
        took, log = time.perf_counter() - started, Path(scratch, "log").read_bytes()
    if b"FAIL" in log:
        return "killed", took
    if status < 0:
        return "timeout", took
    return "survived" if status == 0 and b"PASSED" in log else "killed", took


def by_hand(design: Path, mutant: Any, seconds: float) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(design, Path(scratch, design.name))
        source = (copy / mutant["file"]).read_bytes()
        mutated = source[: mutant["start"]] + mutant["mutated_code"].encode() + source[mutant["end"] :]
        (copy / mutant["file"]).write_bytes(mutated)
        return simulate(copy, seconds)[0]


def check(original: Path, folder: Path, counts: Counter[str]) -> None:
    """Runs a campaign on a copy of a design, and adds to `counts` how it went."""
    design, project = assemble(original, folder / "plain" / original.name), folder / original.name
    verdict, seconds = simulate(design, LONGEST_BASELINE_SECONDS)
    if verdict != "survived":
        print(f"{design.name}: does not pass on Icarus ({verdict})", flush=True)
        return
    counts["designs"] += 1
    shutil.copytree(design, project)
    for arguments in ["prep", "--yes"], ["mutate", "--count", str(MUTANTS)], ["run"], ["report", "--format", "json"]:
        ran = subprocess.run([BITMOTH, *arguments], cwd=project, capture_output=True, text=True, errors="replace")
        if ran.returncode != 0:
            print(f"{design.name}: `{arguments[0]}` exits {ran.returncode}: {ran.stderr[-400:]}", flush=True)
            counts["designs that need help"] += 1
            return
    mutants = json.loads(ran.stdout)["mutants"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plain = list(pool.map(lambda mutant: by_hand(design, mutant, 5 * seconds + 2), mutants))
    for mutant, expected in zip(mutants, plain, strict=True):
        counts["verdicts"] += 1
        counts[mutant["verdict"]] += 1
        if {mutant["verdict"], expected} == {"killed", "timeout"}:
            counts["caught in the other way"] += 1
        elif mutant["verdict"] != expected:
            counts["wrong"] += 1
            print(f"{design.name}: {mutant['id']} is {mutant['verdict']} ({mutant['reason']}), by hand {expected}")
    print(f"{design.name}: {len(mutants)} mutants, baseline {seconds:.2f} s", flush=True)


def designs() -> list[Path]:
    package = install("logikbench", "logikbench==1.0.0")
    return sorted(bench.parent for bench in package.glob("logikbench/benchmarks/*/*/testbench"))


def measure(folder: Path) -> None:
    counts: Counter[str] = Counter()
    for design in designs():
        check(design, folder / design.parent.name, counts)
    print(dict(counts))
    if counts["wrong"] or counts["designs that need help"]:
        sys.exit(1)
