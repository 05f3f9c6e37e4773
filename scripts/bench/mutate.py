"""Time and memory to write every mutant of 100,000 lines."""

import statistics
from pathlib import Path

from .common import configure, copy_design, cost

LINES = 100_000


def cores(folder: Path, lines: int) -> list[str]:
    """Renamed copies of picorv32, with at least so many lines in all."""
    text = (copy_design("picorv32", folder) / "picorv32.v").read_text()
    return [text.replace("picorv32", f"core{number}") for number in range(-(-lines // text.count("\n")))]


def measure(folder: Path) -> None:
    copies = cores(folder / "original", LINES)
    for layout, files in [("files", copies), ("file", ["".join(copies)])]:
        project = folder / layout
        project.mkdir()
        for number, content in enumerate(files):
            (project / f"core{number}.v").write_text(content)
        configure(project, target_files=["*.v"], sim_command="true")
        costs = []
        for _ in range(5):
            (project / "mutations.json").unlink(missing_ok=True)
            costs.append(cost(project, "mutate"))
        with (project / "mutations.json").open() as written:
            mutants = sum(line.lstrip().startswith('{"') for line in written)
        lines = sum(content.count("\n") for content in files)
        seconds, megabytes = statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs)
        print(f"{lines} lines in {len(files)} {layout}: {mutants} mutants, {seconds:.2f} s, {megabytes:.0f} MB")
