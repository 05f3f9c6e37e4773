"""Runs the benchmarks named on the command line, or all of them."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import (
    boogie,
    cocotb_suite,
    compiles,
    diagnose,
    formal,
    icarus,
    logikbench,
    merge,
    mutate,
    once,
    picorv32,
    play,
    proofs,
    regression,
    reward,
    scale,
    watching,
    why,
    workbench,
)

BENCHMARKS: dict[str, Callable[[Path], None]] = {
    "mutate": mutate.measure,
    "scale": scale.measure,
    "workbench": workbench.measure,
    "compiles": compiles.measure,
    "picorv32": picorv32.measure,
    "logikbench": logikbench.measure,
    "watching": watching.measure,
    "once-picorv32": once.measure_picorv32,
    "once-demo": once.measure_demo,
    "cocotb": cocotb_suite.measure,
    "icarus": icarus.measure,
    "diagnose-demo": diagnose.measure_demo,
    "diagnose-picorv32": diagnose.measure_picorv32,
    "diagnose-length": diagnose.measure_length,
    "why-logikbench": why.measure_logikbench,
    "why-picorv32": why.measure_picorv32,
    "proofs-demo": proofs.measure_demo,
    "proofs-logikbench": proofs.measure_logikbench,
    "proofs-picorv32": proofs.measure_picorv32,
    "proofs-common-cells": proofs.measure_common_cells,
    "formal": formal.measure,
    "edits": regression.measure_edits,
    "matrix-scale": regression.measure_scale,
    "merge": merge.measure,
    "play": play.measure,
    "reward": reward.measure,
    "auto": once.measure_auto,
    "boogie-mutate": boogie.measure_mutating,
    "boogie-verify": boogie.measure_verifying,
}

names = sys.argv[1:] or list(BENCHMARKS)
if unknown := [name for name in names if name not in BENCHMARKS]:
    sys.exit(f"no benchmark is called {unknown[0]}; there are {', '.join(BENCHMARKS)}")
for name in names:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        BENCHMARKS[name](Path(folder))
