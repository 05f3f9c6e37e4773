"""What the benchmarks share: the binary, and real designs from PyPI."""

import json
import os
import re
import select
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
DESIGNS = {
    "picorv32": ("1.0.post218", "verilog"),
    "ibex": ("0.0.post2937", "system_verilog"),
    "mor1kx": ("5.2.post151", "verilog"),
}


def install(name: str, requirement: str) -> Path:
    """Returns the folder that holds the package, which is installed the first time."""
    packages = REPOSITORY / "target/designs" / name
    if not packages.exists():
        command = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", str(packages), requirement]
        subprocess.run(command, check=True)
    return packages


def copy_design(name: str, to: Path) -> Path:
    version, folder = DESIGNS[name]
    packages = install(name, f"pythondata-cpu-{name}=={version}")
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
    # The peak of the largest process, which may be a tool.
    megabytes: float
    # Processor time and peak memory without those of the tools.
    own_seconds: float
    own_megabytes: float


def cost(project: Path, *arguments: str, variables: dict[str, str] | None = None) -> Cost:
    started, environment = time.perf_counter(), {**os.environ, **(variables or {})}
    log = project.with_name(f"{project.name}.log")
    with log.open("wb") as output:
        process = subprocess.Popen([BITMOTH, *arguments], cwd=project, env=environment, stdout=output, stderr=output)
    ended, peak = os.pidfd_open(process.pid), 0
    while not select.select([ended], [], [], 0.25)[0]:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1])
    seconds = time.perf_counter() - started
    ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))
    os.close(ended)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"bitmoth {' '.join(arguments)} failed:\n{log.read_text()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024, ticks / os.sysconf("SC_CLK_TCK"), peak / 1024)
