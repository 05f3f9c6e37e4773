"""What the benchmarks share: the binary, and real designs from PyPI."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
BITMOTH = Path(os.environ.get("BITMOTH", REPOSITORY / "target/release/bitmoth"))
# The version of each design, and its folder in the package.
DESIGNS = {"picorv32": ("1.0.post218", "verilog"), "ibex": ("0.0.post2937", "system_verilog")}


def copy_design(name: str, to: Path) -> Path:
    version, folder = DESIGNS[name]
    packages = REPOSITORY / "target/designs" / name
    if not packages.exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", str(packages)]
        subprocess.run([*install, f"pythondata-cpu-{name}=={version}"], check=True)
    return shutil.copytree(packages / f"pythondata_cpu_{name}" / folder, to)


def configure(project: Path, **settings: Any) -> None:
    (project / "config.json").write_text(json.dumps(settings))


def bitmoth(project: Path, *arguments: str) -> bytes:
    return subprocess.run([BITMOTH, *arguments], cwd=project, check=True, stdout=subprocess.PIPE).stdout


def report(project: Path) -> Any:
    return json.loads(bitmoth(project, "report", "--format", "json"))


@dataclass
class Cost:
    seconds: float
    megabytes: float


def cost(project: Path, *arguments: str) -> Cost:
    """The wall time and the peak memory of one command."""
    started = time.perf_counter()
    process = subprocess.Popen([BITMOTH, *arguments], cwd=project, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"bitmoth {' '.join(arguments)} failed")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)
