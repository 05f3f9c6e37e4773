"""The share of mutants that the simulators' front ends accept, on picorv32 and on Ibex."""

import os
import queue
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .common import bitmoth, configure, copy_design, report

SAMPLE = os.environ.get("SAMPLE", "200")
LINT = ["verilator", "--lint-only", "-Wno-fatal", "-Wno-lint", "-Wno-style"]
# The default core and one with every feature, so that few mutants hide in a branch that is not generated.
IBEX_TOP = """module both;
  ibex_top plain ();
  ibex_top #(.ICache(1), .ICacheECC(1), .PMPEnable(1), .SecureIbex(1), .BranchPredictor(1), .WritebackStage(1),
             .BranchTargetALU(1), .DbgTriggerEn(1), .MHPMCounterNum(4), .RV32B(ibex_pkg::RV32BFull),
             .RV32M(ibex_pkg::RV32MSingleCycle)) full ();
endmodule
"""


def share_that_compiles(title: str, project: Path, command: list[str]) -> None:
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    mutants = report(project)["mutants"]
    workers = os.cpu_count() or 1
    copies: queue.Queue[Path] = queue.Queue()
    for number in range(workers):
        copies.put(shutil.copytree(project, project.with_name(f"{title} {number}"), symlinks=True))

    def first_error(mutant: Any) -> str | None:
        copy = copies.get()
        original = (project / mutant["file"]).read_bytes()
        mutated = original[: mutant["start"]] + mutant["mutated_code"].encode() + original[mutant["end"] :]
        (copy / mutant["file"]).write_bytes(mutated)
        compiled = subprocess.run(command, cwd=copy, capture_output=True, text=True)
        (copy / mutant["file"]).write_bytes(original)
        copies.put(copy)
        errors = [line for line in compiled.stderr.splitlines() if "error" in line.lower()]
        return None if compiled.returncode == 0 else f"{mutant['mutation_type']}: {(errors or ['no message'])[0][:150]}"

    with ThreadPoolExecutor(workers) as pool:
        errors = Counter(error for error in pool.map(first_error, mutants) if error)
    good = len(mutants) - errors.total()
    print(f"{title}: {good} of {len(mutants)} compile, {100 * good / len(mutants):.1f}%", flush=True)
    for error in errors:
        print(f"    {error}")


def measure(folder: Path) -> None:
    picorv32 = copy_design("picorv32", folder / "picorv32")
    configure(picorv32, target_files=["picorv32.v"], sim_command="true")
    bitmoth(picorv32, "mutate", "--count", SAMPLE)
    # With no top named, every module of the file is elaborated.
    share_that_compiles("picorv32, Icarus", picorv32, ["iverilog", "-o", "/dev/null", "picorv32.v"])
    share_that_compiles("picorv32, Verilator", picorv32, [*LINT, "picorv32.v"])

    ibex = copy_design("ibex", folder / "ibex")
    # The tracer only prints, and the others are alternatives that no one configuration holds together.
    skipped = ("tracer", "tracing", "multdiv_slow", "file_fpga", "file_latch")
    design = sorted(str(path.relative_to(ibex)) for path in ibex.glob("rtl/*.sv"))
    targets = [name for name in design if not any(word in name for word in skipped)]
    targets.sort(key=lambda name: "_pkg" not in name)
    library, wrappers = "vendor/lowrisc_ip/ip/prim", "dv/uvm/core_ibex/common/prim"
    includes = ["rtl", f"{library}/rtl", f"{library}_generic/rtl", wrappers, "vendor/lowrisc_ip/dv/sv/dv_utils"]
    packages = [f"{library}/rtl/prim_{name}_pkg.sv" for name in ("util", "mubi", "secded", "cipher", "ram_1p", "count")]
    (ibex / "both.sv").write_text(IBEX_TOP)
    configure(ibex, target_files=targets, include_dirs=includes, defines=["VERILATOR"], sim_command="true")
    bitmoth(ibex, "mutate", "--count", SAMPLE)
    sources = [f"{wrappers}/prim_pkg.sv", *packages, *targets, "both.sv"]
    flags = ["--top-module", "both", *(f"-I{include}" for include in includes)]
    share_that_compiles("Ibex, Verilator", ibex, [*LINT, *flags, *sources])
